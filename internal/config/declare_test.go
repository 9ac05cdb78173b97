package config

import (
	"reflect"
	"testing"
)

func TestAWrongTagFailsAtOnce(t *testing.T) {
	for tag, value := range map[reflect.StructTag]any{
		``:                                   "",
		`key:"a"`:                            "",
		`key:"a" kind:"lnie"`:                "",
		`key:"a" kind:"line" initial:"b"`:    "",
		`key:"a" kind:"bool"`:                "",
		`key:"a" kind:"count"`:               []string{},
		`key:"a" kind:"line"`:                map[string]int{},
		`key:"a" kind:"count" default:"few"`: 0,
		`key:"a" choices:"b,c" default:"d"`:  "",
		`key:"a" choices:"b,c" true:"d"`:     false,
		`key:"a" kind:"line" merge:"append"`: "",
		`key:"a" kind:"line" only:"stack"`:   "",
		`key:"taken" kind:"line"`:            "",
	} {
		t.Run(string(tag), func(t *testing.T) {
			settings := reflect.StructOf([]reflect.StructField{
				{Name: "Good", Type: reflect.TypeFor[string](), Tag: `key:"taken" kind:"line"`},
				{Name: "Bad", Type: reflect.TypeOf(value), Tag: tag},
			})
			defer func() {
				message, _ := recover().(string)
				expect(t, "panic", message, "config: the tags `"+string(tag)+"` do not suit .Bad. See declare.go")
			}()
			declare(settings, "stacks")
		})
	}
}
