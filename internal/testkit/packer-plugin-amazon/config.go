package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/template/interpolate"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// config is the part of a source that changes what the builder does.
type config struct {
	// BuildName is the source's name. Packer adds it to the template's attributes.
	BuildName     string            `json:"packer_build_name"`
	AMIName       string            `json:"ami_name"`
	Description   string            `json:"ami_description"`
	Region        string            `json:"region"`
	AMIRegions    []string          `json:"ami_regions"`
	SourceAMI     string            `json:"source_ami"`
	Tags          map[string]string `json:"tags"`
	SkipCreateAMI bool              `json:"skip_create_ami"`

	RunTags             map[string]string `json:"run_tags"`
	SkipRunTags         bool              `json:"skip_ami_run_tags"`
	SkipSaveBuildRegion bool              `json:"skip_save_build_region"`
	ForceDeregister     bool              `json:"force_deregister"`
	ForceDeleteSnapshot bool              `json:"force_delete_snapshot"`
}

// ConfigSpec accepts the attributes that templates commonly give amazon-ebs.
func (*builder) ConfigSpec() hcldec.ObjectSpec {
	spec := hcldec.ObjectSpec{}
	add(spec, cty.String, "ami_name", "ami_description", "region", "source_ami", "instance_type", "profile",
		"communicator", "ssh_username", "ssh_timeout", "ssh_interface", "winrm_username", "user_data", "user_data_file",
		"subnet_id", "vpc_id", "iam_instance_profile", "kms_key_id", "imds_support", "deprecate_at")
	add(spec, cty.Bool, "skip_create_ami", "encrypt_boot", "ena_support", "associate_public_ip_address",
		"force_deregister", "force_delete_snapshot", "skip_ami_run_tags", "skip_save_build_region")
	add(spec, cty.List(cty.String), "ami_regions", "ami_users", "security_group_ids")
	add(spec, cty.Map(cty.String), "tags", "run_tags", "snapshot_tags")

	filter := hcldec.ObjectSpec{}
	add(filter, cty.Map(cty.String), "filters")
	add(filter, cty.List(cty.String), "owners")
	add(filter, cty.Bool, "most_recent")
	spec["source_ami_filter"] = &hcldec.BlockSpec{TypeName: "source_ami_filter", Nested: filter}

	device := hcldec.ObjectSpec{}
	add(device, cty.String, "device_name", "volume_type")
	add(device, cty.Number, "volume_size")
	add(device, cty.Bool, "delete_on_termination", "encrypted")
	spec["launch_block_device_mappings"] = &hcldec.BlockListSpec{TypeName: "launch_block_device_mappings", Nested: device}
	return spec
}

func add(spec hcldec.ObjectSpec, kind cty.Type, names ...string) {
	for _, name := range names {
		spec[name] = &hcldec.AttrSpec{Name: name, Type: kind}
	}
}

// decode merges Prepare's arguments: a cty.Value from an HCL template, plain
// maps from a JSON template and from Packer itself.
func decode(arguments []any) (config, error) {
	var c config
	var packer struct {
		Variables map[string]string `json:"packer_user_variables"`
	}
	for _, argument := range arguments {
		data, err := toJSON(argument)
		if err != nil {
			return c, err
		}
		if err := errors.Join(json.Unmarshal(data, &c), json.Unmarshal(data, &packer)); err != nil {
			return c, err
		}
	}
	context := &interpolate.Context{BuildName: c.BuildName, UserVariables: packer.Variables}
	fields := []*string{&c.AMIName, &c.Region, &c.SourceAMI, &c.Description}
	for i := range c.AMIRegions {
		fields = append(fields, &c.AMIRegions[i])
	}
	for _, field := range fields {
		rendered, err := interpolate.Render(*field, context)
		if err != nil {
			return c, err
		}
		*field = rendered
	}
	c.Region = cmp.Or(c.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if c.AMIName == "" {
		return c, errors.New("ami_name must be specified")
	}
	return c, nil
}

func toJSON(argument any) ([]byte, error) {
	switch value := argument.(type) {
	case cty.Value:
		// `packer validate` leaves data sources unevaluated.
		known, err := cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) {
			switch {
			case v.IsKnown():
				return v, nil
			case v.Type() == cty.String:
				return cty.StringVal("unknown"), nil
			}
			return cty.NullVal(v.Type()), nil
		})
		if err != nil {
			return nil, err
		}
		return ctyjson.SimpleJSONValue{Value: known}.MarshalJSON()
	default:
		return json.Marshal(withStringKeys(value))
	}
}

// withStringKeys undoes what Packer's RPC codec does to maps.
func withStringKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		converted := map[string]any{}
		for key, element := range value {
			converted[fmt.Sprint(key)] = withStringKeys(element)
		}
		return converted
	case []any:
		converted := make([]any, len(value))
		for i, element := range value {
			converted[i] = withStringKeys(element)
		}
		return converted
	}
	return value
}
