package stack

import (
	"fmt"
	"regexp"
	"slices"

	"pipeline-gen/internal/request"
	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/terragrunt"
)

var (
	alreadyExists  = regexp.MustCompile(`(?i)already ?exists|AlreadyOwnedByYou|\.Duplicate\b`)
	noCredentials  = regexp.MustCompile(`No valid credential sources found|ExpiredToken|InvalidClientTokenId`)
	wantsPrompt    = regexp.MustCompile(`could not read (Username|Password)|Host key verification failed|Permission denied \(publickey|/dev/tty`)
	needsWorkspace = regexp.MustCompile(`(?i)selected workspace .* does not exist|default workspace not supported|no existing workspaces`)
	noParameter    = regexp.MustCompile(`(?s)SSM [Pp]arameter \((\S+)\):.*(couldn't find resource|ParameterNotFound)`)
	emptyLookup    = regexp.MustCompile(`Your query returned no results.* with (\S+\.)?data\.aws_ami\.`)
	noRemoteState  = regexp.MustCompile(`^Unable to find remote state|^\S+: Unable to read remote state$`)
	noOutput       = regexp.MustCompile(`^Unsupported attribute.*terraform_remote_state.*does not have an attribute named "([^"]+)"`)
)

// explain adds the way out to the failures that have a known one.
func (r *session) explain(err error) error {
	if lock := terraform.HeldLock(err); lock != nil {
		return fmt.Errorf("%w.\n"+
			"After %s, the lock is still held by %s (%s, since %s). If that run is dead, start a build with %s=%s=%s, or run `%s`",
			err, r.settings.LockTimeout, lock.Who, lock.Operation, lock.Created,
			request.UnlockVariable, r.stack.Name, lock.ID, shell.Join("pipeline-gen", "unlock", r.stack.Name, lock.ID))
	}
	switch {
	case terraform.Says(err, alreadyExists):
		return fmt.Errorf("%w.\n"+
			"Something that it creates already exists. If that should be this stack's, adopt it with a block such as `import "+
			"{ to = ADDRESS, id = \"ID\" }`; if not, check that this is the right state", err)
	case terraform.Says(err, wantsPrompt):
		return fmt.Errorf("%w.\n"+
			"Terraform runs without a terminal, so git and ssh cannot ask for anything. Use ssh-agent or a credential helper, "+
			"and accept the host's key first", err)
	case terraform.Says(err, needsWorkspace) && r.workspace == "":
		return fmt.Errorf("%w.\nIts backend has no default workspace. Set the stack's `workspace`", err)
	case terraform.Says(err, noCredentials):
		return fmt.Errorf("%w.\nIt has no working AWS credentials. Give the agent a role, or in a terminal set AWS_PROFILE", err)
	case terraform.Says(err, emptyLookup):
		return fmt.Errorf("%w.\n"+
			"An `aws_ami` lookup finds nothing. A new image is published by its first deploy build, or by `pipeline-gen image "+
			"publish`; to see its rollout before that, hand it over with `image_vars`", err)
	}
	return err
}

// Missing is what a failed plan waits for.
type Missing struct {
	// Image says that an AMI lookup found nothing, and State that a remote state does not exist.
	Image, State bool
	// Outputs are those that a remote state lacks.
	Outputs []string
	// Parameters are those that SSM lacks.
	Parameters []string
}

// OnlyMissing returns what a plan lacked, when nothing else was wrong with it.
func OnlyMissing(err error) (missing Missing, only bool) {
	if all, named, only := terragrunt.Lacks(err); only {
		return Missing{State: all, Outputs: named}, true
	}
	messages := terraform.Messages(err)
	for _, message := range messages {
		switch output := noOutput.FindStringSubmatch(message); {
		case output != nil:
			missing.Outputs = append(missing.Outputs, output[1])
		case emptyLookup.MatchString(message):
			missing.Image = true
		case noParameter.MatchString(message):
			missing.Parameters = append(missing.Parameters, noParameter.FindStringSubmatch(message)[1])
		case noRemoteState.MatchString(message):
			missing.State = true
		default:
			return Missing{}, false
		}
	}
	missing.Outputs = slices.Compact(slices.Sorted(slices.Values(missing.Outputs)))
	return missing, len(messages) > 0
}
