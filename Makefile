VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
SERVED = ./pipeline/... ./state/... ./cmd/... ./internal/connect/... ./internal/send/... ./internal/testenv/...
# The browser tests that use no servers, or bring their own.
UNSERVED_PAGES = TestDemo|Wide|Walk|Retail|ViewsOfGroups

.PHONY: build test lint test-real test-faults test-deploy test-brokers test-on test-registry soak faults verify dist

build:
	$(BUILD) -o shoal ./cmd/shoal

test:
	go test ./...

# golangci-lint's cache holds paths, so one that another checkout has filled gives false findings.
lint: export GOLANGCI_LINT_CACHE = $(shell go env GOCACHE)-lint/$(shell pwd | cksum | cut -d' ' -f1)
lint:
	go vet ./...
	golangci-lint run
	shellcheck -x .ci/run deploy/*.sh deploy/services/*.sh
	promtool test rules deploy/prometheus/alerts_test.yml
	git ls-files -z '*.py' | xargs -0r ruff check
	git ls-files -z '*.py' | xargs -0rn1 mypy --ignore-missing-imports --disallow-untyped-defs

# Starts Apache Kafka and Redis, and stops them whatever happens.
test-real: SHELL := bash
test-real:
	deploy/services.sh start secure
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && go test -race -count=1 $(SERVED) && \
		go test -count=1 ./internal/web -skip '$(UNSERVED_PAGES)'

# One of each kind of fault, on three brokers and Redis with Sentinel.
test-faults:
	go test -count=1 ./cmd/shoal/e2e -run TestFaults/sentinel -faults 9

test-deploy:
	deploy/validate.sh

# Restarts, elections, quotas, rights and resharding, on brokers of the tests' own, old versions among them.
test-brokers:
	deploy/services.sh install 2.4.1 2.8.2 3.9.1
	go test -v -count=1 -timeout 60m ./cmd/shoal/e2e -run TestBroker -brokers

# The integration tests on other servers, such as: SERVICES_REDIS=valkey-server make test-on KAFKA=2.8.2
test-on: SHELL := bash
test-on:
	deploy/services.sh install $(KAFKA)
	deploy/services.sh start $(KAFKA)
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && go test -count=1 -timeout 30m $(SERVED)

# Avro, Protobuf and JSON Schema through Kafka, with their schemas in Apicurio Registry.
test-registry: SHELL := bash
test-registry:
	deploy/services.sh install registry
	deploy/services.sh start registry
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && \
		go test -v -count=1 ./cmd/shoal/e2e -run TestRegistry

# Simulated months with edits and erasures. It fails unless memory and Redis level off.
DURATION ?= 30m
soak: SHELL := bash
soak:
	deploy/services.sh start
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && \
		go test -v -count=1 -timeout 0 ./cmd/shoal/e2e -run TestSoak -soak $(DURATION)

# The long proof: simulated schedules, the safeguards taken out one by one, 5,000 lifetimes, and 200 real faults.
faults: SHELL := bash
faults:
	deploy/services.sh start
	trap 'deploy/services.sh stop' EXIT; eval "$$(deploy/services.sh env)" && \
		go test -timeout 1h ./pipeline -run TestSimulation -schedules 10000 && deploy/mutations.sh
	go test -count=1 -timeout 1h ./pipeline/lifetime -lifetimes 5000
	go test -v -count=1 -timeout 2h ./cmd/shoal/e2e -run TestFaults -faults 100

verify: lint test test-real test-faults test-deploy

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
