package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// A setting is declared by the tags of its field in Config, Common, Image or Stack:
//
//	key      its name in the file
//	kind     how a value is checked: a name from kinds. A list or a map has the kind of its items
//	choices  the words that it may be, with commas between, in place of a kind
//	true     the choice that makes a bool field true
//	default  its value when unset, as it would be written in the file
//	merge    "append" adds a list to those of less specific entries, which it otherwise replaces
//	only     "stacks" or "images" keeps a field of Common from the other
//	text     "verbatim" says that a tool gets it with no shell in between
//
// A nested struct, and Steps, need only a key. A field that is no setting has the key "-".
var validTags = regexp.MustCompile(`^key:"\w+"( (kind|choices|true|default):"[^"]+"| merge:"append"| text:"verbatim"| only:"(stacks|images)")*$`)

// kinds holds each kind's shape, and the kind of field that can take its values.
var kinds = map[string]struct {
	shape shape
	field reflect.Kind
}{
	"any-text":      {scalar(anyText), reflect.String},
	"text":          {scalar(someText), reflect.String},
	"line":          {scalar(oneLine), reflect.String},
	"optional-line": {scalar(optionalLine), reflect.String},
	"reason":        {reason{}, reflect.String},
	"branch":        {scalar(branchName), reflect.String},
	"duration":      {scalar(duration), reflect.String},
	"env-name":      {scalar(envName), reflect.String},
	"sources":       {scalar(sourcePattern), reflect.String},
	"region":        {scalar(region), reflect.String},
	"path":          {scalar(filePath), reflect.String},
	"ignore-glob":   {scalar(ignoreGlob), reflect.String},
	"input-glob":    {scalar(inputGlob), reflect.String},
	"backend":       {scalar(backendSetting), reflect.String},
	"bool":          {scalar(boolean), reflect.Bool},
	"count":         {scalar(count), reflect.Int},
	"size":          {scalar(byteSize), reflect.Uint64},
	"variable":      {variable{}, reflect.Interface},
	"image":         {imageRef{}, reflect.Struct},
	"bucket":        {scalar(bucketURL), reflect.String},
	"ledger":        {ledger{}, reflect.Struct},
	"role":          {scalar(roleARN), reflect.String},
	"parameter":     {scalar(parameterName), reflect.String},
	"age":           {scalar(age), reflect.Int64},
	"channel":       {scalar(channelName), reflect.String},
	"channels":      {channels{}, reflect.Map},
	"parent":        {parent{}, reflect.Pointer},
}

// declare returns the shape and the defaults of a struct's settings, in a section or, for "", at the top of the file.
// It runs as the program starts and panics on a wrong tag, so that no test can pass with one.
func declare(settings reflect.Type, section string) (object, values) {
	shapes, defaults := object{}, values{}
	for _, field := range reflect.VisibleFields(settings) {
		key, only := field.Tag.Get("key"), field.Tag.Get("only")
		if field.Anonymous || !field.IsExported() || field.Tag == `key:"-"` {
			continue
		}
		s, fallback := shapeOf(field.Type, field.Tag, section)
		r := &reader{}
		if text, has := field.Tag.Lookup("default"); has && s != nil {
			fallback = s.read(r, key, &node{kind: yaml.ScalarNode, text: text})
		}
		if s == nil || r.problems != nil || shapes[key] != nil || !validTags.MatchString(string(field.Tag)) {
			panic(fmt.Sprintf("config: the tags `%s` do not suit %s.%s. See declare.go", field.Tag, settings.Name(), field.Name))
		}
		if field.Tag.Get("text") != "" {
			s = verbatim{s}
		}
		if only == "" || only == section {
			// Most keys have no default, and every stack gets a copy of those that are kept.
			shapes[key] = s
			if fallback != nil {
				defaults[key] = fallback
			}
		}
	}
	return shapes, defaults
}

// shapeOf returns a field's shape, or nil if its tags do not suit its type. A nested struct also has defaults.
func shapeOf(field reflect.Type, tag reflect.StructTag, section string) (s shape, defaults any) {
	kind, choices := kinds[tag.Get("kind")], choice(strings.Split(tag.Get("choices"), ","))
	item, isScalar := kind.shape.(scalar)
	switch appends := tag.Get("merge") != ""; {
	case field == reflect.TypeFor[[]string]() && isScalar && kind.field == reflect.String:
		return list{of: item, appends: appends}, nil
	case appends:
	case field == reflect.TypeFor[Steps]():
		return stepsShape(stepKinds[section]), nil
	case len(choices) > 1 && kind.shape == nil:
		if field.Kind() == reflect.String || field.Kind() == reflect.Bool && slices.Contains(choices, tag.Get("true")) {
			return choices, nil
		}
	case field.Kind() == kind.field:
		return kind.shape, nil
	case field.Kind() == reflect.Map && field.Elem().Kind() == kind.field:
		return dictionary{kind.shape}, nil
	case field.Kind() == reflect.Struct:
		return declare(field, section)
	}
	return nil, nil
}

// decode returns the struct that holds settings, which its own shape has read.
func decode[T any](settings any) (result T) {
	assign(reflect.ValueOf(&result).Elem(), settings)
	return result
}

// field is what a struct field's tags say.
type field struct {
	key, whenTrue string
	embedded      bool
}

// knownFields caches fieldsOf, since settings are decoded for every stack.
var knownFields sync.Map

func fieldsOf(holder reflect.Type) (fields []field) {
	if known, cached := knownFields.Load(holder); cached {
		return known.([]field)
	}
	for declared := range holder.Fields() {
		fields = append(fields, field{declared.Tag.Get("key"), declared.Tag.Get("true"), declared.Anonymous})
	}
	knownFields.Store(holder, fields)
	return fields
}

func assign(to reflect.Value, value any) {
	mapping, isMapping := value.(values)
	switch {
	case value == nil:
	case isMapping && to.Kind() == reflect.Struct:
		for i, field := range fieldsOf(to.Type()) {
			if field.whenTrue != "" {
				to.Field(i).SetBool(mapping[field.key] == field.whenTrue)
			} else if field.embedded {
				assign(to.Field(i), mapping)
			} else {
				assign(to.Field(i), mapping[field.key])
			}
		}
	case len(mapping) > 0 && to.Type() == reflect.TypeFor[values]():
		to.Set(reflect.ValueOf(mapping))
	case isMapping && to.Kind() == reflect.Map:
		// An empty map stays nil, so that it equals one that is unset.
		for name, item := range mapping {
			if to.IsNil() {
				to.Set(reflect.MakeMap(to.Type()))
			}
			target := reflect.New(to.Type().Elem()).Elem()
			assign(target, item)
			to.SetMapIndex(reflect.ValueOf(name).Convert(to.Type().Key()), target)
		}
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		assign(to.Elem(), value)
	default:
		to.Set(reflect.ValueOf(value).Convert(to.Type()))
	}
}
