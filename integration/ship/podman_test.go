// Package ship tests what is deployed: the images, the DAGs and cloudbuild.yaml.
package ship

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/dualrun/dualrun/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// needs skips a test for want of something that a user's machine may lack, unless REQUIRE_CONTAINERS is set.
func needs(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("REQUIRE_CONTAINERS") == "" {
		t.Skipf("this test needs %s: %v", what, err)
	}
	require.NoError(t, err, what)
}

// stages are the ones that the Makefile builds.
func stages(t *testing.T) []string {
	t.Helper()
	list, err := harness.Output("make", "-s", "--no-print-directory", "-C", harness.Root(), "list-stages")
	require.NoError(t, err)
	require.NotEmpty(t, strings.Fields(list))
	return strings.Fields(list)
}

// podmanService serves the private podman to testcontainers.
type podmanService struct{ socket string }

// Initialize implements testcontainers.RuntimeProvider, which then looks for no other daemon.
func (p podmanService) Initialize(context.Context) (testcontainers.RuntimeConfig, error) {
	return testcontainers.RuntimeConfig{DockerHost: "unix://" + p.socket, DockerSocketPath: p.socket, DefaultBridgeNetwork: "podman"}, nil
}

var startPodman = sync.OnceValue(func() error {
	folder, err := harness.PrivatePodman()
	if err != nil {
		return err
	}
	service := podmanService{filepath.Join(folder, "podman.sock")}
	command := exec.Command("podman", "system", "service", "--time=0", "unix://"+service.socket)
	command.Dir = folder
	err = harness.StartServer(command, syscall.SIGTERM, func() error {
		conn, err := net.Dial("unix", service.socket)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
	if err != nil {
		return err
	}
	os.Setenv("TESTCONTAINERS_PROVIDER", "private")
	os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true") // its image would have to be pulled
	return testcontainers.RegisterProvider("private", func() testcontainers.RuntimeProvider { return service })
})

func needPodman(t *testing.T) {
	t.Helper()
	needs(t, "podman", startPodman())
	_, err := harness.PackImages()
	require.NoError(t, err, "run `make build` first")
	needs(t, "a podman that can run containers", harness.LoadImages())
}

// startContainer runs a stage as locked down as a pod is, and gives a function that waits for it.
func startContainer(t *testing.T, stage string, env ...string) func() harness.Result {
	t.Helper()
	ctx := t.Context()
	variables := map[string]string{"GCE_METADATA_HOST": os.Getenv("GCE_METADATA_HOST"), "AWS_EC2_METADATA_DISABLED": "true"}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	running, err := testcontainers.Run(ctx, harness.Image(stage), testcontainers.WithEnv(variables),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.NetworkMode, host.ReadonlyRootfs, host.CapDrop = "host", true, []string{"ALL"}
		}))
	require.NoError(t, err)
	return func() (r harness.Result) {
		t.Helper()
		defer func() { require.NoError(t, running.Terminate(ctx)) }()
		require.NoError(t, wait.ForExit().WaitUntilReady(ctx, running))
		state, err := running.State(ctx)
		require.NoError(t, err)
		logs, err := running.Logs(ctx)
		require.NoError(t, err)
		defer logs.Close()
		text, err := io.ReadAll(logs)
		require.NoError(t, err)
		require.NotContains(t, string(text), harness.Password)
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, `{"stage":`) {
				require.NoError(t, json.Unmarshal([]byte(line), &r))
			}
		}
		require.Equal(t, stage, r.Stage, "%s", text)
		r.Exit = state.ExitCode
		return r
	}
}
