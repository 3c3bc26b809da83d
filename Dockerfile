FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /geosync ./cmd/geosync

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /geosync /src/LICENSE /
ENV GEOSYNC_CONFIG=/etc/geosync/geosync.yaml
USER 65532:65532
ENTRYPOINT ["/geosync"]
