# pipeline-gen's own pipeline. Its agents need Go, make, curl and micromamba;
# those of the release queue also need gh, with GH_TOKEN.
steps:
  - label: ":go: Lint and test"
    key: test
    command: .buildkite/test.sh
    timeout_in_minutes: 60

  - label: ":package: Build for every platform"
    key: dist
    command: make dist VERSION="$$BUILDKITE_TAG"
    artifact_paths: dist/*
    timeout_in_minutes: 30

  - label: ":rocket: Release"
    if: build.tag =~ /^v[0-9]+\.[0-9]+\.[0-9]+/
    depends_on: [test, dist]
    agents: {queue: release}
    command:
      - buildkite-agent artifact download --step dist 'dist/*' .
      - gh release create "$$BUILDKITE_TAG" --verify-tag --generate-notes dist/*
