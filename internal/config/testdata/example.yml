project: ops                  # default: the repository's name
deploy_branch: main           # default: the pipeline's default branch; in a terminal origin's, else main or master
ignore: ["sandbox/**"]        # not searched for images or stacks
max_parallel: 4
plan_encryption: required     # default; key in PIPELINE_GEN_PLAN_KEY. "off" uploads plans in clear
steps:                        # any Buildkite attributes, merged into generated steps
  all: {agents: {queue: ops}} # also: image, publish, validate, plan, approve, apply
  approve: {allowed_teams: [platform]}

# Both images and stacks take: inputs, vars, var_files, env, setup, checks, steps.
# A key may be a glob of names. An exact name beats a glob, a longer glob a shorter one.
images:                       # a found image is named after its directory or file
  web:
    template: images/web      # declares one that is not found, or renames it
    workdir: .                # default: the template's directory, or the root if its paths resolve only there
    inputs: ["ansible/**", "!ansible/docs/**"]
    setup: [make assets]      # runs first, in terminals too
    parent: {image: base, variable: source_ami}
    checks: {verify: [./boot-test.sh]}

stacks:                       # a found stack is named by its directory
  "**":
    binary: tofu
    checks: {lint: [tflint], policy: [./policy.sh], verify: [./smoke-test.sh]}
  "web-{env}":
    dir: stacks/web           # declares stacks, in place of the one found there
    each: {env: [staging, production]}
    workspace: "{env}"
    var_files: ["stacks/web/{env}.tfvars"]
    backend_config: ["stacks/web/{env}.backend"]
    image_vars: {web_ami: web}          # or {image:, region:, source:}
    needs: [stacks/network]             # orders and selects, as reading its state does
  web-production:
    after: [web-staging]                # only orders
    apply_step: upfront
    protect: ["aws_db_instance.*"]      # globs of addresses, inside modules too: a plan that destroys or replaces one is refused
  stacks/iam: {manual: true}            # validated in the pipeline, applied only from a terminal
