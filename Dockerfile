# The server image. BASE is Debian or a system made from it, such as Ubuntu.
ARG BASE=debian:trixie-slim

# The system's Go may be too old for Sandpit, so it only fetches the one that builds and ships.
FROM ${BASE} AS build
ARG GO_VERSION=1.26.8
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates golang-go
RUN toolchain=golang.org/toolchain@v0.0.1-go${GO_VERSION}.linux-$(go env GOARCH) && \
    GOTOOLCHAIN=local go mod download "$toolchain" && \
    cp -r "$(go env GOMODCACHE)/$toolchain" /usr/local/go && \
    chmod -R a+x /usr/local/go/bin /usr/local/go/pkg/tool
WORKDIR /src
COPY go.mod go.sum ./
RUN /usr/local/go/bin/go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 /usr/local/go/bin/go build -trimpath -buildvcs=false -o /usr/local/bin/sandpit \
    -ldflags "-s -w -X github.com/sandpit/sandpit/internal/front/version.release=${VERSION}" ./cmd/sandpit

FROM ${BASE}
ARG UV_VERSION=0.13.15
ARG DENO_VERSION=2.9.6
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl nodejs npm php-cli procps python3 python3-pip ruby tzdata && \
    rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir --target /tmp/uv "uv==${UV_VERSION}" && \
    npm install --ignore-scripts --cache /tmp/npm --prefix /tmp/deno "deno@${DENO_VERSION}" && \
    install /tmp/uv/bin/uv /tmp/deno/node_modules/@deno/linux-*-glibc/deno /usr/local/bin && \
    rm -rf /tmp/uv /tmp/npm /tmp/deno && \
    useradd --uid 1000 --non-unique --user-group --create-home sandpit && \
    install -d -o 1000 -g 1000 /var/cache/sandpit
COPY --from=build /usr/local/go /usr/local/go
COPY --from=build /usr/local/bin/sandpit /usr/local/bin/
ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin SANDPIT_CACHE_DIR=/var/cache/sandpit
USER 1000:1000
VOLUME /var/cache/sandpit
EXPOSE 8787
ENTRYPOINT ["sandpit"]
CMD ["mcp"]
