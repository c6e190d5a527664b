package files

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// meter counts the bytes read from a file, and shows progress when standard error is a terminal.
type meter struct {
	reader io.Reader
	count  atomic.Int64
	bar    *progressbar.ProgressBar
}

func newMeter(r io.Reader, name string, size int64, show bool) *meter {
	m := &meter{reader: r}
	if show && size != 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		m.bar = progressbar.NewOptions64(size, progressbar.OptionSetDescription(name),
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	m.show(m.count.Add(int64(n)))
	return n, err
}

// restart measures another stream, such as the file inside a zip.
func (m *meter) restart(r io.Reader, size int64) {
	m.reader = r
	m.count.Store(0)
	if m.bar != nil && size > 0 {
		m.bar.Reset()
		m.bar.ChangeMax64(size)
	}
}

func (m *meter) show(done int64) {
	if m.bar != nil {
		_ = m.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
	}
}

func (m *meter) close() error {
	if m.bar == nil {
		return nil
	}
	return m.bar.Finish()
}
