package dataset

// GetMeta returns what a store keeps of a dataset besides its blob.
func GetMeta(data Dataset) Meta {
	if table, isTable := data.(*Table); isTable {
		return Meta{Shape: []int{table.Rows(), table.Dims()}, Columns: table.Names(), EmptyRows: table.EmptyRows}
	}
	return data.(*Matrix).Meta
}

// ApplyMeta returns the same content under another description. A table's names are part of its content, and stay.
func ApplyMeta(data Dataset, meta Meta) Dataset {
	table, isTable := data.(*Table)
	if !isTable {
		return data.(*Matrix).WithMeta(meta)
	}
	described := &Table{Columns: table.Columns, EmptyRows: meta.EmptyRows}
	described.idOnce.Do(func() { described.id = table.ID() })
	return described
}
