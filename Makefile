.PHONY: build test lint tools bench soak upgrade dist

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

# With REPO=path, times that repository beside git. BENCHFLAGS go to the program.
bench:
	PATH="$$PATH:$$(scripts/install-tools dir)/terragrunt/bin" go run ./bench $(if $(REPO),-repo "$(REPO)") $(BENCHFLAGS)

soak:
	PIPELINE_GEN_SCHEDULES=100000 go test -v -count=1 -timeout 0 -run 'TestPromises|TestThirteen' ./internal/simulation/

# Builds each earlier release from git, and upgrades from it in the middle of things.
upgrade:
	@scripts/install-tools test
	go test -count=1 -timeout 30m -tags upgrade -run TestAnUpgrade ./e2e/

# VERSION defaults to `git describe`.
dist:
	@scripts/dist $(VERSION)
