package estimators

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// NewRandom returns the seeded generator for one purpose. Generators for different purposes are independent.
func (s Seeded) NewRandom(purpose string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d/%s", s.Seed, purpose))))
}
