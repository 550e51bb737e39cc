package estimatortest

import "sync"

// Cache is an estimators.Cache that evicts nothing. The zero value is ready to use.
type Cache struct {
	// InsertedKeys has the key of each call of Put.
	InsertedKeys []string

	mu     sync.Mutex
	values sync.Map
}

// Get returns the last value that was put under key.
func (c *Cache) Get(key string) (any, bool) { return c.values.Load(key) }

// Put stores value.
func (c *Cache) Put(key string, value any, _ int64, _ []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.InsertedKeys = append(c.InsertedKeys, key)
	c.values.Store(key, value)
}
