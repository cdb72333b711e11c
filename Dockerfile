# For those who build with Docker. `make image` needs no engine, and is reproducible.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X ladder.local/cluster-autoscaler/internal/cli.version=$VERSION" \
    -o /image/cluster-autoscaler ./cluster-autoscaler/cmd/cluster-autoscaler
RUN install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp && \
    echo 'nonroot:x:65532:65532:nonroot:/tmp:/sbin/nologin' >/image/etc/passwd

FROM scratch
COPY --from=build /image/ /
ENV PATH=/
USER 65532:65532
WORKDIR /
CMD ["/cluster-autoscaler"]
