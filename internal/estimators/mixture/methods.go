package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// An updateRule sets a component from its sufficient statistics, which it may overwrite, and returns the component's
// penalty. The objective is the E step's sum of log densities minus the penalties.
type updateRule func(ctx context.Context, c *component, m sufficientStats) (penalty float64, err error)

// ridge is added to each normalized variance under EM.
const ridge = 1e-6

func newUpdateRule(config Config, rows, dims int, maxVariance float64) updateRule {
	p := prior{rows: float64(rows), components: float64(config.Components), dims: float64(dims), blockSize: dims,
		beta: 1 / max(100, maxVariance)}
	if config.Diagonal {
		p.blockSize = 1
	}
	p.nu = float64(p.blockSize) + 2
	switch config.Method {
	case MAP:
		return p.updateMAP
	case Variational:
		return p.updateVariational
	}
	return func(ctx context.Context, c *component, m sufficientStats) (float64, error) {
		c.weight, c.mean = m.count/p.rows, m.mean
		floats.Scale(1/max(m.count, minResponsibility), m.scatter.Data)
		addToDiagonal(m.scatter, func(float64) float64 { return ridge })
		err := c.setCovariance(ctx, m.scatter)
		// With this term the ridge is the exact maximizer, so the objective is monotone.
		c.logOffset = math.Log(c.weight) - ridge*c.precisionTrace/2
		return 0, err
	}
}

// prior is Σ ~ inverse Wishart(I, nu) and mean ~ N(0, Σ/beta) in normalized coordinates, for each block of columns: all
// columns, or each one if Σ is diagonal. E[Σ] is I, and beta is small enough for the means to span the data.
type prior struct {
	rows, components, dims float64
	blockSize              int
	beta, nu               float64
}

// setPosterior sets the mean to the posterior mean, and the covariance to the posterior scale matrix over divisor.
func (p prior) setPosterior(ctx context.Context, c *component, m sufficientStats, divisor float64) error {
	shrinkage := m.count / (m.count + p.beta)
	m.addMeanOuterProduct(p.beta * shrinkage)
	addToDiagonal(m.scatter, func(float64) float64 { return 1 })
	floats.Scale(1/divisor, m.scatter.Data)
	floats.Scale(shrinkage, m.mean)
	c.mean = m.mean
	return c.setCovariance(ctx, m.scatter)
}

// updateMAP is the MAP step, with Dirichlet(2) on the weights. The penalty is −log prior.
func (p prior) updateMAP(ctx context.Context, c *component, m sufficientStats) (float64, error) {
	power := p.nu + float64(p.blockSize) + 2
	err := p.setPosterior(ctx, c, m, m.count+power)
	c.weight = (m.count + 1) / (p.rows + p.components)
	c.logOffset = math.Log(c.weight)
	weightTerm := logGamma(2*p.components)/p.components + math.Log(c.weight)
	gaussianTerm := p.dims/2*(math.Log(p.beta/(2*math.Pi))-p.nu*math.Ln2) - p.multiLogGamma(p.nu/2) -
		(power*c.logDet+p.exponent(c))/2
	return -weightTerm - gaussianTerm, err
}

// updateVariational is the mean-field step, with Dirichlet(1/components) on the weights. logOffset turns the E step's
// log densities into their expectations, and the penalty is KL(posterior ‖ prior).
func (p prior) updateVariational(ctx context.Context, c *component, m sufficientStats) (float64, error) {
	alpha, beta, nu := 1/p.components+m.count, p.beta+m.count, p.nu+m.count
	err := p.setPosterior(ctx, c, m, nu)
	c.weight = alpha / (p.rows + 1)
	logWeight, digammas := mathext.Digamma(alpha)-mathext.Digamma(p.rows+1), p.sumOverColumns(mathext.Digamma, nu/2)
	c.logOffset = logWeight + (digammas+p.dims*(math.Log(2/nu)-1/beta))/2

	weightTerm := logGamma(p.rows+1)/p.components + logGamma(1/p.components) - logGamma(alpha) + m.count*logWeight
	meanTerm := p.dims / 2 * (p.beta/beta - 1 - math.Log(p.beta/beta))
	covarianceTerm := (p.nu*(c.logDet+p.dims*math.Log(nu))-nu*p.dims+m.count*digammas)/2 + p.multiLogGamma(p.nu/2) -
		p.multiLogGamma(nu/2)
	return weightTerm + meanTerm + covarianceTerm + p.exponent(c)/2, err
}

// exponent returns beta × meanᵀΣ⁻¹mean + tr Σ⁻¹, which is −2 times the exponent of the prior.
func (p prior) exponent(c *component) float64 {
	return p.beta*floats.Dot(c.whitenedMean, c.whitenedMean) + c.precisionTrace
}

// multiLogGamma is the log of the multivariate gamma function, summed over the blocks.
func (p prior) multiLogGamma(x float64) float64 {
	return p.sumOverColumns(logGamma, x) + p.dims*float64(p.blockSize-1)/4*math.Log(math.Pi)
}

// sumOverColumns sums f(x − j/2) over the columns j of each block.
func (p prior) sumOverColumns(f func(float64) float64, x float64) (sum float64) {
	for j := range p.blockSize {
		sum += f(x - float64(j)/2)
	}
	return sum * p.dims / float64(p.blockSize)
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}
