.PHONY: build test lint tools bench soak dist

build:
	go build -o bin/pipeline-gen ./cmd/pipeline-gen

# Installs the pinned tools first. TESTFLAGS go to `go test`.
test:
	@scripts/test $(TESTFLAGS)

lint:
	@scripts/lint

tools:
	@scripts/install-tools test
	@scripts/install-tools lint

bench:
	go run ./bench

soak:
	PIPELINE_GEN_SCHEDULES=100000 go test -timeout 0 ./internal/simulation/

# VERSION defaults to `git describe`.
dist:
	@scripts/dist $(VERSION)
