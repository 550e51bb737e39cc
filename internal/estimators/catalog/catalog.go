// Package catalog lists the metrics that genscore offers.
package catalog

import (
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/distance"
	"github.com/genscore/genscore/internal/estimators/diversity"
	"github.com/genscore/genscore/internal/estimators/fld"
	"github.com/genscore/genscore/internal/estimators/frontier"
	"github.com/genscore/genscore/internal/estimators/manifold"
	"github.com/genscore/genscore/internal/estimators/montecarlo"
	"github.com/genscore/genscore/internal/estimators/paired"
	"github.com/genscore/genscore/internal/estimators/representation"
	"github.com/genscore/genscore/internal/estimators/tables"
	"github.com/genscore/genscore/internal/estimators/timeseries"
)

// Registry holds every metric.
func Registry() *estimators.Registry {
	return estimators.NewRegistry(
		manifold.PrecisionRecall(),
		frontier.PrecisionRecallCurve(),
		manifold.AlphaPrecision(),
		density.LogLikelihood(),
		density.Outliers(),
		distance.Frechet(),
		distance.KID(),
		distance.MMD(),
		distance.CMMD(),
		distance.KLDivergence(),
		fld.FLD(),
		distance.SlicedWasserstein(),
		distance.MIND(),
		distance.MiFID(),
		frontier.MAUVE(),
		paired.Cosine(),
		timeseries.Dynamics(),
		copying.C2ST(),
		copying.Memorization(),
		tables.ColumnShapes(),
		tables.ColumnPairs(),
		tables.Validity(),
		tables.DCR(),
		tables.Detection(),
		tables.Utility(),
		diversity.InceptionScore(),
		diversity.Vendi(),
		diversity.Modes(),
		montecarlo.MonteCarlo(),
		montecarlo.ELBO(),
		montecarlo.MCMC(),
		representation.Reconstruction(),
		representation.Probe(),
		representation.Disentanglement(),
		representation.Alignment(),
		representation.Smoothness(),
	)
}
