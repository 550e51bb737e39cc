package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/formats"
)

// config is the command line. Each flag has a GENSCORE_ variable, and its text in helpTexts. Flags tagged local also
// apply to the commands that need no server.
type config struct {
	Addr    string `group:"Access" default:"127.0.0.1:8080"`
	DataDir string `group:"Storage" default:"./genscore-data"`
	Token   string `group:"Access"`
	NoAuth  bool   `group:"Access"`

	DatabaseURL         string   `group:"Cluster" placeholder:"URL"`
	DatabaseConnections int      `group:"Cluster" default:"10"`
	BlobURL             string   `group:"Cluster" placeholder:"URL"`
	BlobCacheSize       byteSize `group:"Cluster" default:"10GiB"`
	BlobAddressing      string   `group:"Cluster" default:"auto" enum:"auto,path,virtual"`
	Role                string   `group:"Cluster" default:"all" enum:"all,api,worker"`

	MaxBody              byteSize `group:"Limits" default:"8GiB"`
	MaxDecompressedBytes byteSize `group:"Limits" local:""`
	MaxRows              int      `group:"Limits" local:""`
	MaxDims              int      `group:"Limits" local:""`
	MaxNesting           int      `group:"Limits" local:""`

	OptionLimits optionLimitFlags `group:"Limits" embed:""`

	MemoryLimit byteSize      `group:"Memory" local:""`
	MemoryWait  time.Duration `group:"Memory"`
	CacheSize   byteSize      `group:"Memory" default:"2GiB"`

	MaxStoredBytes  byteSize      `group:"Storage" default:"1TiB"`
	ResultCacheSize byteSize      `group:"Storage" default:"1GiB"`
	CollectInterval time.Duration `group:"Storage" default:"30s"`
	BackupTo        string        `group:"Storage" env:"-" placeholder:"DIR"`

	JobWorkers   int           `group:"Jobs" default:"2"`
	MaxJobs      int           `group:"Jobs" default:"1000"`
	JobRetention time.Duration `group:"Jobs" default:"720h"`
	GaugeRuns    int           `group:"Monitoring" default:"100"`

	StallTimeout    time.Duration `group:"Limits" default:"30s"`
	ShutdownTimeout time.Duration `group:"Limits" default:"25s"`

	LogLevel  slog.Level `group:"Monitoring" default:"info"`
	LogFormat string     `group:"Monitoring" default:"text" enum:"text,json"`
	Pprof     bool       `group:"Monitoring"`

	Version versionFlag `env:"-"`

	Serve      struct{}          `cmd:"" default:"1"`
	Score      scoreCommand      `cmd:""`
	Compare    compareCommand    `cmd:""`
	ScoreForm  scoreFormCommand  `cmd:"" hidden:""`
	RenderHTML renderHTMLCommand `cmd:"" name:"render-html" hidden:""`
	Demo       demoCommand       `cmd:""`
	Move       struct{}          `cmd:""`
	Takeover   struct{}          `cmd:""`
}

// Validate is called by kong.
func (c *config) Validate(parsed *kong.Context) error {
	if err := checkFlagsApply(parsed); err != nil {
		return err
	}
	if min(c.MaxRows, c.MaxDims, c.MaxNesting) <= 0 || c.MaxDecompressedBytes <= 0 {
		return errors.New("--max-rows, --max-dims, --max-nesting and --max-decompressed-bytes must be more than 0")
	}
	if err := errors.Join(c.checkMemory(), c.OptionLimits.checkRanges()); err != nil {
		return err
	}
	if isLocalCommand(getCommandName(parsed)) {
		return nil
	}
	return c.checkServerFlags()
}

func (c *config) checkServerFlags() error {
	if min(c.JobWorkers, c.GaugeRuns) < 0 || c.JobRetention < 0 {
		return errors.New("--job-workers, --job-retention and --gauge-runs must be 0 or more")
	}
	if c.Token != strings.TrimSpace(c.Token) {
		return errors.New("--token begins or ends with white space, which no header can carry; remove it")
	}
	if min(c.StallTimeout, c.CollectInterval) <= 0 || c.MaxJobs <= 0 ||
		min(c.MaxBody, c.MaxStoredBytes, c.ResultCacheSize) <= 0 {
		return errors.New("--stall-timeout, --collect-interval, --result-cache-size " +
			"and every --max flag must be more than 0")
	}
	return c.checkCluster()
}

// resolveListenAddress rejects a non-loopback address unless --token or --no-auth is set.
func (c *config) resolveListenAddress() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Addr)
	if err != nil {
		return nil, fmt.Errorf("--addr: %w; write it as HOST:PORT", err)
	}
	if !address.IP.IsLoopback() && c.Token == "" && !c.NoAuth {
		return nil, fmt.Errorf("--addr %q is not a loopback address, so anyone who reaches it could read and "+
			"delete data; set --token (or GENSCORE_TOKEN), or accept that with --no-auth", c.Addr)
	}
	return address, nil
}

func (c *config) newEngine() *engine.Engine {
	return &engine.Engine{Registry: getRegistry(), Limits: c.OptionLimits.getLimits(), Version: getVersion()}
}

func (c *config) getFileLimits() formats.Limits {
	return formats.Limits{
		MaxRows: c.MaxRows, MaxDims: c.MaxDims, MaxNesting: c.MaxNesting,
		MaxDecompressedBytes: int64(c.MaxDecompressedBytes),
	}
}

func (c *config) newLogger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// byteSize is a flag such as 2GiB or 500MB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size; write it as 2GiB or 500MB", text)
	}
	*b = byteSize(size)
	return nil
}
