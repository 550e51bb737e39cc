package diagnosis

import (
	"context"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// defineAgreementMetric classifies rows by their nearest real row and compares the result with their labels.
// memorization issues the same neighbor query, so it normally adds no scan. No registry lists it.
func defineAgreementMetric() *estimators.Estimator {
	return estimators.Define[agreementRequest, agreementResult](estimators.Info{Name: "class_agreement", Version: 1})
}

type agreementRequest struct {
	Reference       *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Queries         *dataset.Matrix `json:"queries" input:"samples" validate:"required"`
	ReferenceLabels *dataset.Matrix `json:"reference_labels" input:"array" validate:"required"`
	QueryLabels     *dataset.Matrix `json:"query_labels" input:"array" validate:"required"`
	estimators.Scaled
}

type agreementResult struct {
	// Classes has an entry for each class of the queries, in class order.
	Classes []classAgreement `json:"classes"`
	// MeanCopies is the factor by which duplicate queries inflate the variance of the counts.
	MeanCopies float64 `json:"mean_copies"`
}

type classAgreement struct {
	Class    string `json:"class"`
	RowCount int    `json:"row_count"`
	// MatchCount is the number of rows whose nearest real row has their class.
	MatchCount int `json:"match_count"`
	// Chance is the fraction of real rows in the class: the match rate of rows that are unrelated to their label.
	Chance float64 `json:"chance"`
	// ConfusedWith is the most frequent other class of the nearest real rows, or empty if all match.
	ConfusedWith string `json:"confused_with"`
}

func (q *agreementRequest) EstimatePeakMemory() int64 {
	const bytesPerRow = 64
	return neighbors.EstimateMemory(q.Scaling, 1, q.Reference, q.Queries) +
		bytesPerRow*int64(q.Reference.Rows()+q.Queries.Rows())
}

func (q *agreementRequest) Plan(workspace *estimators.Workspace) {
	neighbors.GetPlanner(workspace, q.Scaling, q.Reference).
		RegisterQueries(neighbors.NearestQuery(q.Queries, q.Reference, 1))
}

func (q *agreementRequest) Estimate(ctx context.Context, env *estimators.Env) (agreementResult, error) {
	survey := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Reference)
	nearest, err := neighbors.ExecuteQuery(ctx, survey, neighbors.NearestQuery(q.Queries, q.Reference, 1))
	if err != nil {
		return agreementResult{}, err
	}
	result := agreementResult{MeanCopies: computeMeanCopies(env.Workspace, q.Queries)}
	referenceRows, queryRows := estimators.GroupRowsByClass(q.ReferenceLabels),
		estimators.GroupRowsByClass(q.QueryLabels)
	for _, class := range slices.SortedFunc(maps.Keys(queryRows), estimators.CompareClasses) {
		agreement := classAgreement{
			Class: class, RowCount: len(queryRows[class]),
			Chance: float64(len(referenceRows[class])) / float64(q.Reference.Rows()),
		}
		counts := map[string]int{}
		for _, row := range queryRows[class] {
			predicted := q.ReferenceLabels.GetLabel(int(nearest[row].Row))
			if counts[predicted]++; predicted != class && counts[predicted] > counts[agreement.ConfusedWith] {
				agreement.ConfusedWith = predicted
			}
		}
		agreement.MatchCount = counts[class]
		result.Classes = append(result.Classes, agreement)
	}
	return result, nil
}

// computeMeanCopies returns the mean multiplicity of a row. Values that the data takes often count once.
func computeMeanCopies(workspace *estimators.Workspace, matrix *dataset.Matrix) (mean float64) {
	for _, copies := range estimators.FindDuplicates(workspace, matrix).Multiplicities {
		if isFrequentValue(int(copies), matrix.Rows()) {
			copies = 1
		}
		mean += float64(copies) / float64(matrix.Rows())
	}
	return mean
}
