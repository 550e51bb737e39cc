package main

import (
	"errors"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/genscore/genscore/internal/estimators"
)

func newSchemaRef(schema string) object { return object{"$ref": "#/components/schemas/" + schema} }

func addMetric(spec object, metric *estimators.Estimator) error {
	var example yaml.Node
	if err := yaml.Unmarshal([]byte(metric.Example), &example); err != nil {
		return err
	}
	if len(example.Content) == 0 {
		return errors.New("its Info has no Example")
	}
	var words []string
	for word := range strings.SplitSeq(metric.Name, "_") {
		words = append(words, strings.ToUpper(word[:1])+word[1:])
	}
	title := strings.Join(words, "")
	schemas := getOrCreateObject(spec, "components", "schemas")
	operation := maps.Clone(getOrCreateObject(spec, "paths", "/v1/score/{metric}", "post"))
	operation["operationId"], operation["summary"], operation["tags"] = "score"+title, metric.Summary, []string{
		"metrics",
	}
	content := maps.Clone(getOrCreateObject(operation, "requestBody", "content"))
	content["application/json"] = object{"schema": newSchemaRef(title + "Request"), "example": example.Content[0]}
	operation["requestBody"] = object{"required": true, "content": content}
	getOrCreateObject(spec, "paths", "/v1/score/"+metric.Name)["post"] = operation

	getOrCreateObject(schemas, "Metrics", "properties")[metric.Name] = newSchemaRef(title + "Result")
	for _, input := range metric.Inputs {
		inputs := getOrCreateObject(schemas, "Inputs", "properties")
		if inputs[input.Name] == nil || input.Role == estimators.Moments {
			inputs[input.Name] = buildInputSchema(input)
		}
		getOrCreateObject(schemas, "ScoreForm", "properties")[input.Name] = object{"type": "string", "format": "binary"}
	}
	return mergeObjects(schemas,
		object{title + "Request": buildRequestSchema(metric), title + "Result": buildResultSchema(metric)})
}

func buildInputSchema(input estimators.Input) object {
	if input.Role == estimators.Moments {
		return object{"oneOf": []any{newSchemaRef("Array"), newSchemaRef("Moments")}}
	}
	return object{"allOf": []any{newSchemaRef("Array")}}
}

func buildRequestSchema(metric *estimators.Estimator) object {
	schemaBody := object{"type": "object"}
	var required []string
	for _, input := range metric.Inputs {
		schema := buildInputSchema(input)
		schema["description"] = input.Description
		getOrCreateObject(schemaBody, "properties")[input.Name] = schema
		if input.Required {
			required = append(required, input.Name)
		}
	}
	if required != nil {
		schemaBody["required"] = required
	}
	for _, option := range metric.Options {
		schema := buildOptionSchema(option)
		if option.Default != nil {
			// JSON is YAML, and the encoder writes an untagged scalar as it is.
			schema["default"] = &yaml.Node{Kind: yaml.ScalarNode, Value: strings.Trim(string(option.Default), `"`)}
		}
		if option.Minimum != nil {
			schema["minimum"] = *option.Minimum
		}
		if option.Maximum != nil {
			schema["maximum"] = *option.Maximum
		}
		getOrCreateObject(schemaBody, "properties")[option.Name] = schema
	}
	return object{"allOf": []any{newSchemaRef("RequestWide"), schemaBody}}
}

func buildOptionSchema(option estimators.Option) object {
	schema := object{"description": option.Description}
	switch {
	case option.Choices == nil:
		schema["type"] = option.Type
	case option.Type == "string":
		schema["type"], schema["enum"] = "string", option.Choices
	default:
		schema["oneOf"] = []any{object{"type": option.Type}, object{"type": "string", "enum": option.Choices}}
	}
	if option.Type == "array" {
		schema["items"] = object{}
	}
	return schema
}

// buildResultSchema describes the fields, and each echoed option whose name is not that of a field.
func buildResultSchema(metric *estimators.Estimator) object {
	schema := buildObjectSchema(metric.Fields)
	for _, option := range metric.Options {
		if properties := getOrCreateObject(schema, "properties"); properties[option.Name] == nil {
			properties[option.Name] = buildOptionSchema(option)
		}
	}
	return schema
}

func buildObjectSchema(fields []estimators.Field) object {
	schema := object{"type": "object"}
	for _, field := range fields {
		getOrCreateObject(schema, "properties")[field.Name] = buildFieldSchema(field)
		schema["additionalProperties"] = false
	}
	return schema
}

func buildFieldSchema(field estimators.Field) object {
	schema := object{"type": field.Type}
	switch {
	case field.Type == "number":
		schema = object{"allOf": []any{newSchemaRef("Number")}}
	case field.Keyed:
		schema["additionalProperties"] = buildObjectSchema(field.Fields)
	case field.Type == "object":
		schema = buildObjectSchema(field.Fields)
	case field.Type == "array" && field.Fields != nil:
		schema["items"] = buildObjectSchema(field.Fields)
	case field.Type == "array":
		schema["items"] = object{"nullable": true}
	}
	schema["description"], schema["nullable"] = field.Description, true
	return schema
}
