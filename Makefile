.PHONY: build setup lint unit test test-all soak demo bench

# Packages run one at a time, since each starts several JVMs.
INTEGRATION = go test -count 1 -p 1 ./integration/...

build:
	go build -o bin/geosync ./cmd/geosync

setup:
	scripts/setup.sh java mvn cc shellcheck

lint:
	go vet -tags integration,slow ./...
	scripts/golangci-lint.sh run
	go test -count 1 -tags integration ./integration/failover -run TestTheJavaClientPassesLint
	shellcheck .ci/run scripts/*.sh

unit:
	go test -race ./...

test: setup lint unit
	$(INTEGRATION) -tags integration -timeout 30m

test-all: setup lint unit
	go test -tags slow ./internal/sim -run TestMutantsAreCaught
	$(INTEGRATION) -tags integration,slow -timeout 2h

SEEDS ?= 100000
SOAK ?= 30m

soak: setup
	go test -count 1 -timeout 0 ./internal/sim -run TestSeeds -seeds $(SEEDS)
	go test -count 1 -timeout 0 -v -tags integration ./integration/faults -run TestFaults/random_faults -soak $(SOAK)

# Not `go run`, which would keep a SIGTERM from the demo and so skip its clean-up.
demo:
	@scripts/setup.sh java mvn
	go build -o bin/demo ./integration/demo
	@exec bin/demo

bench:
	@scripts/setup.sh java mvn >&2
	@go build -o bin/bench ./integration/bench
	@exec bin/bench $(BENCH)

.NOTPARALLEL:
