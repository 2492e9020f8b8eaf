package connector

// The names of the data sources.
const (
	RDBDataSource  = "RDBDataSource"
	FileDataSource = "FileDataSource"
)

// DataSource is a configured data source.
type DataSource struct {
	Name string
	Path string // of a file
}
