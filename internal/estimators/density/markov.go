package density

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/markov"
	"github.com/genscore/genscore/internal/problem"
)

type markovModel struct{}

func (markovModel) resolve(input, resolved *likelihoodRequest) error {
	if resolved.Transitions = input.Transitions; resolved.Transitions == nil {
		return estimators.NewMissingInputError("transitions", "the model markov")
	}
	return problem.In("transitions", markov.Validate(resolved.Transitions))
}

func (markovModel) estimateMemory(q *likelihoodRequest) int64 {
	_, scored := q.getScoredInput()
	return markov.EstimateMemory(q.Transitions) + estimators.EstimateRowBlockMemory(scored)
}

func (markovModel) computeLogDensities(
	ctx context.Context, env *estimators.Env, q *likelihoodRequest, r *likelihoodResult,
) ([]float64, error) {
	chain, err := markov.New(ctx, q.Transitions)
	if err != nil {
		return nil, problem.In("transitions", err)
	}
	r.Stationary = chain.Stationary()
	name, scored := q.getScoredInput()
	if scored.Dims() == 1 && scored.Rows() > 1 {
		env.Warn("no_transitions",
			"each row of %s is a sequence of one state, so no transition is scored; "+
				"send one long sequence as one row, as in [[0, 1, 1]]", name)
	}
	logs, err := chain.LogProbabilities(ctx, scored)
	return logs, problem.In(name, err)
}
