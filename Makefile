.PHONY: build setup setup-all lint unit test test-all test-oxia compat soak demo bench dist

# How many packages of `make test` run side by side. Each waits on timers for much of its time,
# and has up to six JVMs. The longest start first, so that none is left to run alone.
PARALLEL ?= 2
LONGEST = $(addprefix ./integration/,graphs replication faults dr mirror logs)

build:
	go build -o bin/geosync ./cmd/geosync

setup:
	scripts/setup.sh java mvn cc shellcheck helm

setup-all:
	scripts/setup.sh java java21 mvn cc shellcheck helm curl chromium promtool dpkg kubernetes bwrap ip

lint:
	go vet -tags integration,slow,oxia ./...
	scripts/golangci-lint.sh run
	go test -count 1 -tags integration ./integration/dr -run TestTheJavaClientPassesLint
	shellcheck .ci/run scripts/*.sh packaging/*.sh
	PATH="$$PATH:$(CURDIR)/bin/helm/bin" helm lint --strict --quiet configs/helm/geosync --values configs/helm/secure.yaml --set cluster=east

unit:
	go test -race ./...

test: setup lint unit
	go run ./integration/prepare
	go test -count 1 -vet off -p $(PARALLEL) -tags integration -timeout 30m -skip TestTheJavaClientPassesLint $(LONGEST) ./integration/...

test-all: setup-all lint unit
	go test -timeout 30m -tags slow ./synchronizer/sim -run TestMutantsAreCaught
	go run ./integration/prepare
	go test -count 1 -p 1 -tags integration,slow -timeout 2h ./integration/...

test-oxia:
	@scripts/setup.sh java mvn cc
	@scripts/test-oxia.sh $(RELEASES)

compat:
	@scripts/setup.sh java mvn cc >&2
	@scripts/compat.sh $(RELEASES)

SEEDS ?= 100000
SOAK ?= 30m

soak: setup
	go test -count 1 -timeout 0 -v ./synchronizer/sim -run TestSeeds -seeds $(SEEDS)
	go test -count 1 -timeout 0 -v -tags integration,slow ./integration/faults -run TestAnEstate -soak $(SOAK)

# Not `go run`, which would keep a SIGTERM from the demo and so skip its clean-up.
demo:
	@scripts/setup.sh java mvn
	go build -o bin/demo ./integration/demo
	@exec bin/demo

bench:
	@scripts/setup.sh java mvn >&2
	@go build -o bin/bench ./integration/bench
	@exec bin/bench $(BENCH)

dist:
	@scripts/dist.sh

.NOTPARALLEL:
