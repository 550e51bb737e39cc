package cli

import (
	"encoding/json/v2"
	"reflect"
	"strings"
	"testing"
)

func runCompare(t *testing.T, directory, args string) commandOutput {
	t.Helper()
	return runToCompletion(t, newCommand(t, directory, strings.Fields("compare "+args)...))
}

func TestCompareJSONEqualsServerResponse(t *testing.T) {
	directory, server := writeTestFiles(t), startServer(t, t.TempDir())
	output := runCompare(t, directory, "real.csv good.csv shifted.csv --paired --set k=3 --format json")
	response := postForm(t, server.url+"/v1/compare", directory,
		strings.Fields("real=@real.csv generated=@good.csv other_generated=@shifted.csv paired=true k=3"))
	var actual, expected map[string]any
	must(t, json.Unmarshal([]byte(output.stdout), &actual))
	must(t, json.Unmarshal(response, &expected))
	actual["time"], actual["elapsed_ms"] = expected["time"], expected["elapsed_ms"]
	if expected["better"] != "generated" || !reflect.DeepEqual(actual, expected) {
		t.Errorf("the command printed\n%s\nand the server returned\n%s", output.stdout, response)
	}
}

func TestCompareOutputAndExitStatus(t *testing.T) {
	directory := writeTestFiles(t)
	const files = "real.csv good.csv shifted.csv "
	for _, c := range []struct {
		args, message string
		status        int
	}{
		{args: files + "--metric kid --require-better", message: "generated is better on kid.distance."},
		{args: files + "--metric kid --require kid.distance.difference<0", message: "adjusted p"},
		{args: files + "--metric kid --require kid.distance.p_value>0.05", status: 1, message: "p_value is"},
		{args: "real.csv shifted.csv good.csv --require-better", status: 1, message: "other_generated is better"},
		{args: "real.csv real.csv good.csv --metric frechet --require-better", status: 1, message: "[memorization]"},
		{args: "real.csv real.csv shifted.csv --metric frechet", message: "none (generated copies real)"},
		{args: files + "--metric mmd", message: "mmd.distance"},
		{args: "real.csv good.csv", status: 2, message: "other-generated"},
		{args: "real.csv good.csv broken.csv", status: 2, message: "broken.csv: other_generated:"},
		{args: "four.csv four.csv two.csv --paired --metric kid", status: 2, message: "equal length"},
		{args: files + "--set baseline=true", status: 2, message: "baseline"},
		{args: files + "--data-dir x", status: 2, message: "--data-dir does not apply"},
	} {
		output := runCompare(t, directory, c.args)
		if output.status != c.status || !strings.Contains(output.stdout+output.stderr, c.message) {
			t.Errorf("%s: expected status %d and %q, got %+v", c.args, c.status, c.message, output)
		}
	}
}
