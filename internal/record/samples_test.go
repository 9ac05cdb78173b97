package record

import (
	"reflect"
	"testing"
)

// noteFields records, for each stored field of a value's types, whether it has been seen with a value.
func noteFields(value reflect.Value, seen map[string]bool) {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			value = reflect.New(value.Type().Elem())
		}
		noteFields(value.Elem(), seen)
	case reflect.Slice:
		for i := range value.Len() {
			noteFields(value.Index(i), seen)
		}
	case reflect.Struct:
		for field, held := range value.Fields() {
			if name := value.Type().Name() + "." + field.Name; field.Tag.Get("json") != "" {
				seen[name] = seen[name] || !held.IsZero()
				noteFields(held, seen)
			}
		}
	default:
	}
}

func TestEveryStoredFieldIsInASampleThatOpensWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, sample := range []string{"v1.json", "v1-added.json"} {
		metaData := sampleMetaData(t, sample)
		records := FromMap(ops, "build-9", metaData)
		opened := func(record any, err error) any {
			if err != nil {
				t.Fatal(err)
			}
			return record
		}
		stack, channel := StackItem("stacks/web"), ChannelItem("web:production")
		for key, record := range map[string]any{
			ops.Decision():          opened(records.Decision()),
			ops.Built("web"):        opened(records.Built("web")),
			ops.Plan(stack.Name, 1): opened(records.Plan(stack.Name, 1)),
			ops.Claim(stack):        opened(records.Claim(stack)),
			ops.Claim(channel):      opened(records.Claim(channel)),
			ops.Group("production"): opened(records.Group("production")),
			ops.Shown(stack.Name):   opened(records.Shown(stack.Name)),
		} {
			noteFields(reflect.ValueOf(record), seen)
			if again, err := Encode("build-9", record); metaData[key] != "" && (err != nil || again != metaData[key]) {
				t.Errorf("%s: %s\n%s\nopens as\n%s", sample, key, metaData[key], again)
			}
		}
	}
	for field, hasValue := range seen {
		if !hasValue {
			t.Errorf("no sample holds %s. Add one that does, and leave the others as they are", field)
		}
	}
}
