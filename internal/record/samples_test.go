package record

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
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
	case reflect.Map:
		for _, held := range value.Seq2() {
			noteFields(held, seen)
		}
	case reflect.Struct:
		for field, held := range value.Fields() {
			if name := value.Type().Name() + "." + field.Name; field.Anonymous || field.Tag.Get("json") != "" && field.Tag.Get("json") != "-" {
				seen[name] = seen[name] || !held.IsZero()
				noteFields(held, seen)
			}
		}
	default:
	}
}

// The samples are what was stored. They must never be regenerated.
func TestEveryStoredFieldIsInASampleThatOpensWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, sample := range []string{"v1.json", "v1-added.json", "v1-ledger.json", "v1-forecast.json", "v1-settled.json", "v1-asks.json"} {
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
			ops.Decision():          opened(records.Tasks()),
			ops.Ledger():            opened(read[ledgerHead](records, ops.Ledger())),
			ops.LedgerPage(0):       opened(read[Ledger](records, ops.LedgerPage(0))),
			ops.Built("web"):        opened(records.Built("web")),
			ops.Plan(stack.Name, 1): opened(records.Plan(stack.Name, 1)),
			ops.Entry(stack.ID()):   opened(read[Entry](records, ops.Entry(stack.ID()))),
			ops.Entry(channel.ID()): opened(records.Entry(channel.ID())),
			ops.Outcome(stack):      opened(records.Outcome(stack)),
			ops.Group("production"): opened(records.Group("production")),
			ops.Outlook(stack.Name): opened(records.Outlook(stack.Name)),
			ops.Remarks(stack.ID()): opened(read[Remarks](records, ops.Remarks(stack.ID()))),
			ops.Shown(stack.Name):   opened(records.Shown(stack.Name)),
		} {
			if metaData[key] == "" {
				continue
			}
			noteFields(reflect.ValueOf(record), seen)
			var again any
			was := *opened(read[any](records, key)).(*any)
			if fields, isObject := was.(map[string]any); isObject {
				// The released versions counted moved outputs from a build. Where that is lost, a reader is planned.
				delete(fields, "outputs")
			}
			if err := json.Unmarshal(opened(json.Marshal(record)).([]byte), &again); err != nil || !cmp.Equal(was, again) {
				t.Errorf("%s: %s opens with a difference: %s", sample, key, cmp.Diff(was, again))
			}
		}
	}
	for field, hasValue := range seen {
		if !hasValue {
			t.Errorf("no sample holds %s. Add one that does, and leave the others as they are", field)
		}
	}
}
