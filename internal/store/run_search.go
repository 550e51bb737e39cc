package store

import "context"

// SearchRuns is ListRuns for the runs that isMatch accepts. tags is a JSON object.
func (s *Store) SearchRuns(
	ctx context.Context, page PageRequest, isMatch func(name, tags string) bool,
) ([]Run, string, error) {
	last := newTimeCursor()
	if err := page.decodeCursor(&last); err != nil {
		return nil, "", err
	}
	rows, err := s.db.QueryContext(ctx, `
		SELECT `+runColumns+`, r.tags FROM runs r WHERE (updated_at, name) < ($1, $2)
		ORDER BY updated_at DESC, name DESC`, last.Time, last.ID)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	var runs []Run
	for len(runs) <= page.Limit && rows.Next() {
		var run Run
		var tags string
		if err := run.scanColumns(rows.Scan, &tags); err != nil {
			return nil, "", err
		}
		if isMatch(run.Name, tags) {
			runs = append(runs, run)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, "", err
	}
	return truncatePage(page, runs, newRunCursor)
}

func newRunCursor(run Run) any { return timeCursor{Time: run.Updated.UnixMicro(), ID: run.Name} }
