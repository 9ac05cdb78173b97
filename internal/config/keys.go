package config

import "gopkg.in/yaml.v3"

// Every key of the file. A test holds pipeline-gen.schema.json and the manual to these.
var (
	fileShape = object{
		"project":         scalar(oneLine),
		"deploy_branch":   scalar(branchName),
		"ignore":          list{ignoreGlob},
		"max_parallel":    scalar(count),
		"plan_encryption": choice{"required", "off"},
		"min_free_space":  scalar(byteSize),
		"steps":           stepsShape(StepAll, StepImage, StepPublish, StepValidate, StepPlan, StepApprove, StepApply),
		"images":          section{settings: imageShape, declaredBy: "template"},
		"stacks":          section{settings: stackShape, declaredBy: "dir"},
	}

	commonShape = object{
		"each":      placeholders{},
		"inputs":    list{inputGlob},
		"vars":      dictionary{variable{}},
		"var_files": list{filePath},
		"env":       dictionary{scalar(anyText)},
		"setup":     list{someText},
	}

	imageShape = commonShape.with(object{
		"template": scalar(filePath),
		"workdir":  scalar(filePath),
		"parent":   parent{},
		"regions":  list{region},
		"preview":  choice{string(PreviewBuild), string(PreviewValidate)},
		"checks":   object{"lint": list{someText}, "verify": list{someText}},
		"steps":    stepsShape(StepAll, StepImage, StepPublish),
	})

	stackShape = commonShape.with(object{
		"dir":             scalar(filePath),
		"binary":          scalar(oneLine),
		"workspace":       scalar(oneLine),
		"backend_config":  list{backendSetting},
		"image_vars":      dictionary{imageRef{}},
		"needs":           list{filePath},
		"after":           list{filePath},
		"apply_step":      choice{string(ApplyOnChange), string(ApplyUpfront)},
		"approval":        choice{string(ApprovalAlways), string(ApprovalDestructive)},
		"plan_detail":     choice{string(DetailFull), string(DetailAddresses)},
		"protect":         list{someText},
		"lock_timeout":    scalar(duration),
		"manual":          scalar(boolean),
		"ephemeral_state": scalar(boolean),
		"converge":        scalar(boolean),
		"checks":          object{"lint": list{someText}, "policy": list{someText}, "verify": list{someText}},
		"steps":           stepsShape(StepAll, StepValidate, StepPlan, StepApprove, StepApply),
	})

	imageRefShape = object{"image": scalar(filePath), "region": scalar(region), "source": scalar(oneLine)}
	parentShape   = imageRefShape.with(object{"variable": scalar(oneLine)})
)

// homeOf says where a key that is right elsewhere belongs, or "".
func homeOf(key string) string {
	switch {
	case key == "steps":
		return ""
	case fileShape[key] != nil:
		return "at the top of the file"
	case imageShape[key] != nil && stackShape[key] != nil:
		return "directly under a name in `images` or `stacks` (\"**\" names them all)"
	case imageShape[key] != nil:
		return "directly under a name in `images` (\"**\" names them all)"
	case stackShape[key] != nil:
		return "directly under a name in `stacks` (\"**\" names them all)"
	}
	return ""
}

// imageRef is an image's name, or a mapping that narrows it.
type imageRef struct{}

func (imageRef) read(r *reader, where string, n *node) any {
	if n.kind == yaml.ScalarNode {
		name, _ := scalar(filePath).read(r, where, n).(string)
		return ImageRef{Image: name}
	}
	return refOf(r.requiring(imageRefShape, where, n, "image"))
}

// parent is an image reference with the variable that takes its id.
type parent struct{}

func (parent) read(r *reader, where string, n *node) any {
	if n.kind != yaml.MappingNode {
		r.fail(n.line, where, "name the image and the Packer variable that takes its id: {image: base, variable: source_ami}")
		return nil
	}
	fields := r.requiring(parentShape, where, n, "image", "variable")
	return Parent{ImageRef: refOf(fields), Variable: get(fields, "variable", "")}
}

func (r *reader) requiring(o object, where string, n *node, required ...string) values {
	before := len(r.problems)
	fields, _ := o.read(r, where, n).(values)
	if len(r.problems) > before {
		return fields
	}
	for _, key := range required {
		if fields[key] == nil {
			r.fail(n.line, where, "%q is missing. Add it", key)
		}
	}
	return fields
}

func refOf(fields values) ImageRef {
	return ImageRef{Image: get(fields, "image", ""), Region: get(fields, "region", ""), Source: get(fields, "source", "")}
}
