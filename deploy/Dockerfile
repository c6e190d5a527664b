# Build from the repository's root: docker build -f deploy/Dockerfile -t shoal .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN make build VERSION=$VERSION

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/shoal /shoal
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/shoal"]
