package cli

import (
	"strings"
	"testing"
)

func TestTokenWithLeadingDashIsRedacted(t *testing.T) {
	_, err := newParser(new(config)).Parse([]string{"--token", "-Secret"})
	if err == nil || strings.Contains(redactSecrets(err).Error(), "ecret") {
		t.Errorf("got %v", err)
	}
}
