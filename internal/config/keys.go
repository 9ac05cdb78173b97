package config

import (
	"reflect"

	"gopkg.in/yaml.v3"
)

// Every key of the file. A test holds pipeline-gen.schema.json and the manual to these.
var (
	topShape, topDefaults     = declare(reflect.TypeFor[Config](), "")
	imageShape, imageDefaults = declare(reflect.TypeFor[Image](), "images")
	stackShape, stackDefaults = declare(reflect.TypeFor[Stack](), "stacks")
	imageRefShape, _          = declare(reflect.TypeFor[ImageRef](), "stacks")
	channelShape, _           = declare(reflect.TypeFor[Channel](), "")
	parentShape, _            = declare(reflect.TypeFor[Parent](), "")

	fileShape = topShape.with(object{
		"images": section{settings: imageShape.with(object{"each": placeholders{}}), declaredBy: "template"},
		"stacks": section{settings: stackShape.with(object{"each": placeholders{}}), declaredBy: "dir"},
	})
)

// homeOf says where a misplaced key belongs. It returns "" if it has no single place to suggest.
func homeOf(key string) string {
	switch {
	case key == "steps":
		return ""
	case fileShape[key] != nil:
		return "at the top of the file"
	case key == "each", imageShape[key] != nil && stackShape[key] != nil:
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
	if n.isNull() {
		return nil
	}
	if n.kind == yaml.ScalarNode {
		name, _ := scalar(filePath).read(r, where, n).(string)
		return ImageRef{Image: name}
	}
	return decode[ImageRef](r.requiring(imageRefShape, where, n, "image"))
}

// channels maps each channel's name to its settings.
type channels struct{}

func (channels) read(r *reader, where string, n *node) any {
	result := values{}
	for _, p := range r.mapping(where, n) {
		if _, err := channelName(p.key); err != nil {
			r.fail(p.line, where, "%v", err)
		}
		result[p.key] = channelShape.read(r, within(where, p.key), p.value)
	}
	return result
}

// parent is an image reference with the variable that takes its id.
type parent struct{}

func (parent) read(r *reader, where string, n *node) any {
	if n.kind != yaml.MappingNode {
		r.fail(n.line, where, "name the image and the Packer variable that takes its id: {image: base, variable: source_ami}")
		return nil
	}
	return decode[Parent](r.requiring(parentShape, where, n, "image", "variable"))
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
