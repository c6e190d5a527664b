package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"

	"shoal/internal/testenv"
)

func runAds(ctx context.Context, args ...string) (string, error) {
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	root.PersistentFlags().Bool("json", false, "")
	addCommands(root)
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(io.Discard)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

// adFiles writes a spec, and views in which Quiz is 2 above News and Film 10 above. ad0 has not run on News.
func adFiles(t *testing.T) (specFile, views string) {
	t.Helper()
	rows := "ad_id,at,show,percent_viewed\nad0,2026-01-01,Solo,5\n"
	for ad := range 8 {
		for show, shift := range map[string]int{"News": 0, "Quiz": 2, "Film": 10} {
			if ad != 0 || show != "News" {
				rows += fmt.Sprintf("ad%d,2026-01-01,%s,%d\n", ad, show, (ad+4)%8*10+shift)
			}
		}
	}
	name, dir := testenv.Name(t), t.TempDir()
	specFile, views = filepath.Join(dir, "ads.yaml"), filepath.Join(dir, "views.csv")
	specText := fmt.Sprintf("extends: ads\nname: %s\nshards: 2\nsources: {views: {topic: %[1]s}}", name)
	for path, text := range map[string]string{views: rows, specFile: specText} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return specFile, views
}

func TestSimilarAndPredictAnswerFromFilesAndLive(t *testing.T) {
	specFile, views := adFiles(t)
	env := testenv.Servers(t)
	kafka := []string{"--spec", specFile, "--brokers", strings.Join(env.Brokers, ",")}
	live := append(slices.Clip(kafka), "--redis", env.Redis, "--redis-sentinel", env.RedisSentinel,
		"--redis-cluster="+strconv.FormatBool(env.RedisCluster))
	if _, err := runAds(t.Context(), append([]string{"send", views}, kafka...)...); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() {
		if _, err := runAds(ctx, append([]string{"run", "--listen", "off", "--log-level", "error"}, live...)...); err != nil {
			t.Error(err)
		}
	})
	if _, err := runAds(ctx, append([]string{"wait", "--timeout", "2m"}, live...)...); err != nil {
		t.Fatal(err)
	}

	for question, want := range map[string]string{
		"similar News --json": `{"neighbours":[{"show":"Quiz","distance":2,"offset":-2,"deviation":0,"shared":7},` +
			`{"show":"Film","distance":10,`,
		"similar Film":            "8       8          0           8  Quiz",
		"similar Solo":            "No show is like Solo",
		"similar Newz":            `unknown show "Newz"; did you mean "News"?`,
		"predict ad0 News --json": `"nearest":46,"corrected":40,`,
		"predict ad1 News":        "It has already run on this show, with 50.",
		"predict ad1 Solo":        "has run on no show like this one",
		"predict ad9 News":        `ad "ad9" has run on no show`,
	} {
		for _, source := range [][]string{{views, "--spec", specFile}, live} {
			got, err := runAds(ctx, append(strings.Fields(question), source...)...)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s %v gave %q, want %q", question, source, got, want)
			}
		}
	}
}
