VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
SERVED = ./pipeline/... ./state/... ./cmd/... ./internal/connect/... ./internal/send/...

.PHONY: build test lint test-real verify dist

build:
	$(BUILD) -o shoal ./cmd/shoal

test:
	go test ./...

lint:
	go vet ./...
	golangci-lint run
	shellcheck -x .ci/run deploy/services.sh deploy/services/*.sh
	git ls-files -z '*.py' | xargs -0r ruff check
	git ls-files -z '*.py' | xargs -0rn1 mypy --ignore-missing-imports --disallow-untyped-defs

# Starts Apache Kafka and Redis, and stops them whatever happens.
test-real: SHELL := bash
test-real:
	deploy/services.sh start secure
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && go test -race -count=1 $(SERVED)

verify: lint test test-real

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=shoal_$(VERSION)_$$platform; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -o dist/$$name/shoal ./cmd/shoal; \
		cp -R $(wildcard README.md CHANGELOG.md LICENSE docs examples) dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS
