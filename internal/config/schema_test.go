package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

const manualFile = "../../docs/configuration.md"

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../pipeline-gen.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return schema.Validate(document)
}

// visit calls see with every shape below s and the schema that describes it.
func visit(s shape, schema *jsonschema.Schema, where string, see func(shape, *jsonschema.Schema, string)) {
	for schema.Ref != nil {
		schema = schema.Ref
	}
	see(s, schema, where)
	values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	switch s := s.(type) {
	case object:
		for key, field := range s {
			if property := schema.Properties[key]; property != nil {
				visit(field, property, within(where, key), see)
			}
		}
	case section:
		visit(s.settings, values, where, see)
	case parent:
		visit(parentShape, schema, where, see)
	case imageRef:
		visit(imageRefShape, schema.AnyOf[1], where, see)
	case channels:
		visit(channelShape, values, where, see)
	case dictionary:
		if values != nil {
			visit(s.of, values, where, see)
		}
	}
}

func TestSchemaAndManualHaveEveryKeyAndChoice(t *testing.T) {
	manual := readFile(t, manualFile)
	visit(fileShape, compileSchema(t), "", func(s shape, schema *jsonschema.Schema, where string) {
		var words []string
		switch s := s.(type) {
		case object:
			words = slices.Sorted(maps.Keys(s))
			expect(t, "the schema's keys of "+where, slices.Sorted(maps.Keys(schema.Properties)), words)
			expect(t, "other keys of "+where, schema.AdditionalProperties, any(false))
		case choice:
			words = s
			if schema.Enum == nil {
				schema = schema.AnyOf[0]
			}
			listed := slices.DeleteFunc(slices.Clone(schema.Enum.Values), func(value any) bool { return value == false })
			expect(t, "the schema's values of "+where, fmt.Sprint(listed), fmt.Sprint(words))
		}
		for _, word := range words {
			if !strings.Contains(manual, "`"+word+"`") {
				t.Errorf("the manual does not mention `%s`, of %q", word, where)
			}
		}
	})
}

func TestSchemaRejectsMistakes(t *testing.T) {
	schema := compileSchema(t)
	for _, mistake := range mistakes {
		if mistake.inSchema && validate(t, schema, mistake.text) == nil {
			t.Errorf("the schema accepts:\n%s", mistake.text)
		}
	}
}

func TestSchemaAndManualAgreeOnRefusedAttributes(t *testing.T) {
	schema, manual := compileSchema(t), readFile(t, manualFile)
	for _, refused := range refusals {
		for _, attribute := range refused.attributes {
			if !strings.Contains(manual, "`"+attribute+"`") {
				t.Errorf("the manual does not mention `%s`", attribute)
			}
			for _, kind := range stepKinds[""] {
				text := fmt.Sprintf("steps: {%s: {%s: 1}}", kind, attribute)
				allowed := kind == "validate" && attribute == "soft_fail"
				_, err := load(text)
				expect(t, "loading "+text, err == nil, allowed)
				expect(t, "validating "+text, validate(t, schema, text) == nil, allowed)
			}
		}
	}
}

func TestGoodFilesPassBoth(t *testing.T) {
	texts := []string{
		"", readFile(t, "testdata/example.yml"),
		"x-a: &a {manual: yes}\nplan_encryption: off\nmin_free_space: 0\nstacks: {a: {<<: *a, needs: b, lock_timeout: 1h30m}, b: }",
		"images: {'w-{r}': {each: {r: us-east-1}, template: a, regions: '{r}', preview: validate}}",
		"steps: {apply: {retry: {automatic: false}}, plan: {retry: {automatic: true}, a_future_attribute: 1}}",
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, manualFile), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		texts = append(texts, example[1])
	}
	schema := compileSchema(t)
	for _, text := range texts {
		mustLoad(t, text)
		if err := validate(t, schema, text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}
