package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

const peers = "bench/stream/peers"

var systems = []string{
	"shoal", "flink-1s", "flink-10s", "flink-rocksdb", "streams-memory", "streams-rocksdb", "quix", "increments",
	"shoal-learning", "shoal-replay", "shoal-commands", "shoal-killed",
}

func execute(ctx context.Context, program string, args ...string) error {
	if out, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w\n%s", program, args, err, out)
	}
	return nil
}

func (b *bench) writeSpec(w *workload, name, topic string) (string, error) {
	text, err := w.spec(name, topic)
	if err != nil {
		return "", err
	}
	path := b.path(name + ".yaml")
	return path, errors.Join(
		os.WriteFile(path, []byte(text), 0o600), os.WriteFile(b.path("usage.avsc"), []byte(usageSchemaText), 0o600))
}

// command builds a system if need be, and returns its command line and output topic.
func (b *bench) command(
	ctx context.Context, w *workload, system, name, input string,
) (args []string, output kafka.Topic, err error) {
	engine, variant, _ := strings.Cut(system, "-")
	output = kafka.Topic{Name: name, Partitions: partitions}
	common := []string{b.brokers, input, name, b.dir}
	switch engine {
	case "shoal":
		spec, err := b.writeSpec(w, name, input)
		args = []string{b.path("shoal"), "run", "--spec", spec, "--brokers", b.brokers, "--redis", b.redisURL}
		args = append(args, "--cache", strconv.Itoa(b.heap/2))
		if variant != "killed" {
			args = append(args, "--log-level", "warn")
		}
		if variant == "" {
			args = append(args, "--model", b.path("model.json"))
		}
		return args, kafka.Topic{Name: topology.ChangesTopic(name), Partitions: 24}, err
	case "flink", "streams":
		class := strings.ToUpper(engine[:1]) + engine[1:]
		jars := filepath.Join(b.cache, class)
		if _, missing := os.Stat(jars); missing != nil {
			err = execute(ctx, "mvn", "-B", "-q", "-f", peers+"/java/pom.xml", "-P", class,
				"dependency:copy-dependencies", "-DoutputDirectory="+jars)
		}
		if _, missing := os.Stat(b.path(class + ".class")); err == nil && missing != nil {
			err = execute(ctx, "javac", "-cp", jars+"/*", "-d", b.dir,
				"-sourcepath", peers+"/java", peers+"/java/"+class+".java")
		}
		java := []string{
			"java", fmt.Sprintf("-Xmx%dm", b.heap), "-XX:+UseParallelGC", "--add-opens=java.base/java.util=ALL-UNNAMED",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", b.dir + ":" + jars + "/*", class,
		}
		return append(append(java, common...), b.path(name), variant, w.job), output, err
	case "quix":
		return append(append([]string{"python3", peers + "/quix.py"}, common...), b.path(name)), output, nil
	case "increments":
		err = execute(ctx, "go", "build", "-o", b.path(engine), "./"+peers+"/increments")
		return append(append([]string{b.path(engine)}, common...), b.redisURL), output, err
	}
	return nil, output, fmt.Errorf("no system %q; there are %v", system, systems)
}

// shoal runs a command on a running pipeline.
func (b *bench) shoal(ctx context.Context, r *running, args ...string) error {
	args = append(args, "--spec", b.path(r.name+".yaml"), "--brokers", b.brokers, "--redis", b.redisURL)
	return execute(ctx, b.path("shoal"), args...)
}

// running is a system at work. ctx ends if it exits.
type running struct {
	ctx    context.Context
	name   string
	output kafka.Topic
	pid    int
	stop   func()
	// log is what it has printed. It may be read after stop.
	log         bytes.Buffer
	logsMarkers bool
}

func (b *bench) start(ctx context.Context, w *workload, system, input, name string) (*running, error) {
	r := &running{name: name}
	args, output, err := b.command(ctx, w, system, r.name, input)
	if err != nil {
		return nil, err
	}
	// The output is watched from the start, so it is made here. Shoal's needs the settings of a changes topic.
	wanted := topology.OwnTopics(name, topology.FirstGeneration, output.Partitions)[0]
	wanted.Name = output.Name
	if !strings.HasPrefix(system, "shoal") {
		wanted.Configs = nil
	}
	if err := b.kafka.CreateTopic(ctx, wanted); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = io.MultiWriter(os.Stderr, &r.log)
	r.logsMarkers = args[0] == "java"
	if err := cmd.Start(); err != nil {
		cancel(err)
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		cancel(fmt.Errorf("%s exited: %w", system, cmd.Wait()))
		close(exited)
	}()
	r.ctx, r.output, r.pid = ctx, output, cmd.Process.Pid
	r.stop = func() {
		cancel(nil)
		<-exited
	}
	return r, nil
}

// usage is a process's CPU seconds, with its finished children's, and its peak resident bytes.
func usage(pid int) (cpu, peak float64) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0
	}
	stat, _ := process.Stat() // zero if the process has gone, which the run reports
	status, _ := process.NewStatus()
	return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/100, float64(status.VmHWM)
}
