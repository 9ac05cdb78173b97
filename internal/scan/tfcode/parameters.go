package tfcode

import (
	"strings"

	"pipeline-gen/internal/scan/eval"
)

const resolvePrefix = "resolve:ssm:"

// ParameterRead is a place that takes a value from SSM, which may be an AMI's id.
type ParameterRead struct {
	File string
	Line int
	// Name may be an ARN, and may hold wildcards.
	Name string
	// ByPath says that it reads every parameter that Name matches.
	ByPath bool
	// AtLaunch says that EC2 reads it for each new host, and Terraform never does.
	AtLaunch bool
}

// parameterArguments returns a block's arguments that name a parameter, and those that may hold "resolve:ssm:".
func parameterArguments(b block) (names, images []string) {
	switch {
	case b.is("data", "aws_ssm_parameter"):
		return []string{"name"}, nil
	case b.is("data", "aws_ssm_parameters_by_path"):
		return []string{"path"}, nil
	case b.is("resource", "aws_launch_template"):
		return nil, []string{"image_id"}
	case b.Type == "module" && takesPaths(b):
		// A remote module cannot be read. These are the arguments of the common ones.
		return []string{"ami_ssm_parameter"}, []string{"image_id", "ami_id"}
	}
	return nil, nil
}

func (in *instance) readParameters(b block) {
	in.budget().TopUp()
	each := func(arguments []string, visit func(ParameterRead)) {
		for _, argument := range arguments {
			if attr := b.Attr(argument); attr != nil {
				for _, text := range in.env().AnyRound(b.Block).Attr(attr).Texts() {
					visit(ParameterRead{File: b.file, Line: attr.Line, Name: text})
				}
			}
		}
	}
	names, images := parameterArguments(b)
	each(names, func(read ParameterRead) {
		if read.ByPath = b.is("data", "aws_ssm_parameters_by_path"); read.ByPath {
			read.Name = strings.TrimSuffix(read.Name, "/") + "/" + eval.Wild
		}
		in.analysis.Parameters = append(in.analysis.Parameters, read)
	})
	each(images, func(read ParameterRead) {
		if read.Name, read.AtLaunch = strings.CutPrefix(read.Name, resolvePrefix); read.AtLaunch {
			in.analysis.Parameters = append(in.analysis.Parameters, read)
		}
	})
}
