package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const connections = 64

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: 10 * time.Second}

// load sends requests on a fixed schedule, however slowly they are answered, and times each from
// when it was due. So a stall counts against every request that it holds up (Tene's coordinated omission).
func load(ctx context.Context, url func() string, length time.Duration) ([]time.Duration, error) {
	type request struct {
		number int
		url    string
		due    time.Time
	}
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the client's own pauses would count against the server
	waits := make([]time.Duration, int(length.Seconds()*float64(*rate)))
	requests := make(chan request, len(waits))
	group, ctx := errgroup.WithContext(ctx)
	for range connections {
		group.Go(func() error {
			for r := range requests {
				if err := get(r.url); err != nil {
					return err
				}
				waits[r.number] = time.Since(r.due)
			}
			return nil
		})
	}
	for i, began := 0, time.Now(); i < len(waits) && ctx.Err() == nil; i++ {
		due := began.Add(time.Duration(i) * time.Second / time.Duration(*rate))
		for wait := time.Until(due); wait > 0; wait = time.Until(due) {
			pause := unix.NsecToTimeval(wait.Nanoseconds())
			_, _ = unix.Select(0, nil, nil, nil, &pause) // time.Sleep would round up to a millisecond
		}
		requests <- request{i, url(), due}
	}
	close(requests)
	if cause := context.Cause(ctx); cause != nil {
		return nil, cause
	}
	return waits, group.Wait()
}

func get(url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func quantiles(waits []time.Duration, shares ...float64) string {
	slices.Sort(waits)
	texts := make([]string, len(shares))
	for i, share := range shares {
		texts[i] = fmt.Sprintf("%.2f ms", waits[min(int(share*float64(len(waits))), len(waits)-1)].Seconds()*1000)
	}
	return strings.Join(texts, " | ")
}

// drawn gives the milliseconds from the start of navigation to the frame after the overview is drawn.
const drawn = `new Promise(function check(done) {
	requestAnimationFrame(() => document.querySelector(".legend")
		? setTimeout(() => done(performance.now())) : check(done));
})`

// loadDashboard opens the dashboard in new tabs. Nothing that it loads may be cached.
func loadDashboard(ctx context.Context, url string) (loads []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	ctx, stop := chromedp.NewExecAllocator(
		ctx,
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	defer stop()
	browser, _ := chromedp.NewContext(ctx)
	if err := chromedp.Do(browser, chromedp.Sleep(2*time.Second)); err != nil { // the browser's own start is not timed
		return nil, err
	}
	for range 9 {
		tab, closeTab := chromedp.NewContext(browser)
		var milliseconds float64
		if err = chromedp.Do(tab, chromedp.Navigate(url)); err == nil {
			milliseconds, err = chromedp.Run(tab, chromedp.Evaluate[float64](drawn, chromedp.EvalAwaitPromise))
		}
		closeTab()
		if err != nil {
			return nil, err
		}
		loads = append(loads, time.Duration(milliseconds*float64(time.Millisecond)))
	}
	return loads, nil
}
