package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// Call is a valid request with aligned inputs and bound metrics.
type Call struct {
	// Inputs are as they were sent.
	Inputs map[string]Input
	// Tasks are the requested metrics that are defined on the inputs, in the order of the registry.
	Tasks []*estimators.Task

	engine    *Engine
	request   Request
	options   callOptions
	startTime time.Time
	// aligned has the inputs with their columns in one order.
	aligned      map[string]*dataset.Matrix
	omitted      []omission
	featureSpace featureSpace
	// diagnosesColumns means that the inputs are tables whose columns are scored and diagnosed one by one.
	diagnosesColumns bool
}

// omission is a metric that is undefined on the inputs.
type omission struct {
	metric string
	cause  error
}

// Prepare makes every check that needs no metric to be computed.
func (e *Engine) Prepare(ctx context.Context, request Request, inputs map[string]Input, r Resources) (*Call, error) {
	call, err := e.PreparePartial(ctx, request, inputs, r)
	if err != nil {
		return nil, err
	}
	if err := call.checkOmissions(); err != nil {
		return nil, err
	}
	return call, nil
}

// checkOmissions fails if a named metric is undefined, or all those of the standard report are.
func (c *Call) checkOmissions() error {
	if len(c.omitted) > 0 && (len(c.Tasks) == 0 || !c.request.IsStandardReport()) {
		return c.omitted[0].cause
	}
	return nil
}

// PreparePartial is Prepare for inputs that hold only part of the rows, so it accepts too few rows for a metric.
// The call must not be run.
func (e *Engine) PreparePartial(
	ctx context.Context, request Request, inputs map[string]Input, r Resources,
) (*Call, error) {
	call := &Call{Inputs: inputs, engine: e, request: request, startTime: time.Now()}
	selected, err := e.selectMetrics(request, slices.Collect(maps.Keys(inputs)))
	if err != nil {
		return nil, err
	}
	matrices, err := convertInputs(ctx, inputs, selected.options.tableOptions, r)
	if err != nil {
		return nil, err
	}
	if !selected.readsOnlyColumns(matrices) {
		if matrices, err = materializeInputs(ctx, matrices, r); err != nil {
			return nil, err
		}
	}
	if err := hashTables(ctx, inputs, matrices); err != nil {
		return nil, err
	}
	if call.featureSpace, err = resolveFeatureSpace(matrices, selected.options.FeatureSpace); err != nil {
		return nil, err
	}
	if err := call.bind(ctx, selected, matrices, r); err != nil {
		return nil, err
	}
	return call, nil
}

// bind aligns the converted inputs, and binds the selected metrics to them.
func (c *Call) bind(
	ctx context.Context, selected selection, matrices map[string]*dataset.Matrix, r Resources,
) (err error) {
	request := c.request
	c.options = selected.options
	c.aligned, err = estimators.AlignInputs(matrices, selected.metrics, c.options.Baseline, r.bindReserve(ctx))
	if err != nil {
		return err
	}
	if request.IsStandardReport() || c.options.Baseline {
		c.diagnosesColumns = hasMixedColumns(c.aligned)
	}
	addsTableReport := request.IsStandardReport() && c.diagnosesColumns && isTable(c.findReference())
	for _, metric := range c.engine.Registry.All() {
		if addsTableReport && slices.Contains(tableReport, metric.Name) {
			selected.metrics = append(slices.Clip(selected.metrics), metric)
		}
	}
	if c.dequantizesByDefault() {
		c.request.Options = Options{"dequantize": {Text: "true"}}
		maps.Copy(c.request.Options, request.Options)
	}
	arguments := estimators.Arguments{Inputs: c.aligned, Limits: c.engine.Limits}
	if request.IsStandardReport() {
		arguments.ReportScaling = estimators.ChooseScaling(c.aligned)
	}
	for _, metric := range selected.metrics {
		arguments.Options = c.request.getMetricOptions(metric.Name)
		switch task, err := metric.Bind(arguments); {
		case err == nil:
			c.Tasks = append(c.Tasks, task)
			c.diagnosesColumns = c.diagnosesColumns || metric.ScoresColumns
		case problem.KindOf(err) == problem.Undefined:
			c.omitted = append(c.omitted, omission{metric: metric.Name, cause: err})
		default:
			return err
		}
	}
	return nil
}

// ListOmittedMetrics names the requested metrics that are undefined on the inputs.
func (c *Call) ListOmittedMetrics() (names []string) {
	for _, omitted := range c.omitted {
		names = append(names, omitted.metric)
	}
	return names
}

// canOmit reports whether the result can do without a requested metric that failed with err.
func (c *Call) canOmit(err error) bool {
	return c.request.IsStandardReport() && problem.KindOf(err) == problem.Undefined
}
