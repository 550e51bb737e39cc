FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -o /out/genscore \
    -ldflags="-s -X github.com/genscore/genscore/internal/cli.linkerVersion=$VERSION" ./cmd/genscore && mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/genscore /usr/local/bin/genscore
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# This address is not loopback, so the server needs GENSCORE_TOKEN or --no-auth.
ENV GENSCORE_ADDR=:8080 GENSCORE_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/genscore"]
