package density

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
)

// dequantizedPlan lets the KDEs of dequantized inputs share scans. Those inputs do not exist when a call is planned, so
// the first metric that runs registers the queries of all.
type dequantizedPlan struct {
	// workspace has its own planners, because a projection that is trained on noiseless rows filters noisy ones poorly.
	workspace *estimators.Workspace
	deferred  []deferredRegistration
}

// deferredRegistration dequantizes a request's inputs and registers its queries. It ignores errors, which recur when
// its metric runs.
type deferredRegistration func(ctx context.Context, env *estimators.Env)

func getDequantizedPlan(workspace *estimators.Workspace) *dequantizedPlan {
	plan := estimators.GetShared[dequantizedPlan](workspace, "dequantized")
	if plan.workspace == nil {
		plan.workspace = workspace.Fork()
	}
	return plan
}

func deferRegistration(workspace *estimators.Workspace, register deferredRegistration) {
	plan := getDequantizedPlan(workspace)
	plan.deferred = append(plan.deferred, register)
}

// prepareKDEWorkspace returns the workspace in which the request's queries are registered.
func (o dequantizeOptions) prepareKDEWorkspace(ctx context.Context, env *estimators.Env) *estimators.Workspace {
	if !o.Dequantize {
		return env.Workspace
	}
	plan := getDequantizedPlan(env.Workspace)
	for _, register := range plan.deferred {
		register(ctx, &estimators.Env{Workspace: plan.workspace})
	}
	plan.deferred = nil
	return plan.workspace
}
