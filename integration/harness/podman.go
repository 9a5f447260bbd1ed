package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// The names of the images that PackImages makes.
const (
	Registry = "localhost/dualrun"
	Tag      = "test"
)

// Image is a stage's.
func Image(stage string) string { return Registry + "/" + stage + ":" + Tag }

// Output runs a program, and puts what it printed into its error too.
func Output(program string, arguments ...string) (string, error) {
	text, err := exec.Command(program, arguments...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, text)
	}
	return string(text), err
}

func scratchFolder(name string) (string, error) {
	folder, err := os.MkdirTemp("", "dualrun-"+name+"-")
	if err == nil {
		AtShutdown(func() { _ = os.RemoveAll(folder) })
	}
	return folder, err
}

// PackImages packs the programs of `make build` as they are, since other tests are running them.
var PackImages = sync.OnceValues(func() (folder string, err error) {
	if folder, err = scratchFolder("images"); err == nil {
		_, err = Output("make", "-C", Root(), "--old-file=stages", "images", "IMAGES="+folder, "REGISTRY="+Registry, "VERSION="+Tag)
	}
	return folder, err
})

// runc and the low limits let podman run inside another container, as in CI.
const containersConf = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
log_driver = "k8s-file"
[network]
network_config_dir = "%[1]s/networks"
[engine]
runtime = "runc"
events_logger = "file"
lock_type = "file"
tmp_dir = "%[1]s/tmp"
`

const storageConf = `[storage]
driver = "vfs"
graphroot = "%[1]s/storage"
rootless_storage_path = "%[1]s/storage"
runroot = "%[1]s/run"
`

// PrivatePodman gives podman a storage of its own in a folder, so that it neither sees nor touches the user's containers.
var PrivatePodman = sync.OnceValues(func() (folder string, err error) {
	if folder, err = scratchFolder("podman"); err != nil {
		return "", err
	}
	for variable, text := range map[string]string{"CONTAINERS_CONF": containersConf, "CONTAINERS_STORAGE_CONF": storageConf} {
		os.Setenv(variable, filepath.Join(folder, variable))
		if err := os.WriteFile(os.Getenv(variable), fmt.Appendf(nil, text, folder), 0o600); err != nil {
			return "", err
		}
	}
	// Only podman can delete what belongs to a container's user.
	AtShutdown(func() { _, _ = Output("podman", "rmi", "--all", "--force") })
	return folder, nil
})

// LoadImages puts the packed images into the private podman, and tries one.
var LoadImages = sync.OnceValue(func() error {
	folder, err := PackImages()
	if err == nil {
		_, err = PrivatePodman()
	}
	if err != nil {
		return err
	}
	archives, _ := filepath.Glob(filepath.Join(folder, "*.tar"))
	for _, archive := range archives {
		if _, err := Output("podman", "load", "--input", archive); err != nil {
			return err
		}
	}
	// podman's own failures are 125 to 127, while a faulty image is the tests' to report.
	probe := Container("swap-view", nil)
	probe.Args = append(probe.Args, "--version")
	if text, err := probe.CombinedOutput(); err != nil && (probe.ProcessState == nil || probe.ProcessState.ExitCode() >= 125) {
		return fmt.Errorf("%w: %s", err, text)
	}
	return nil
})

// Container prepares a stage's image to run as locked down as a pod is, with NAME=value set and more options of `podman run`.
func Container(stage string, env []string, options ...string) *exec.Cmd {
	arguments := []string{"run", "--rm", "--pull=never", "--network=host", "--read-only", "--read-only-tmpfs=false", "--cap-drop=all",
		"--env=GCE_METADATA_HOST", "--env=AWS_EC2_METADATA_DISABLED"}
	for _, pair := range env {
		arguments = append(arguments, "--env="+pair)
	}
	return exec.Command("podman", append(append(arguments, options...), Image(stage))...)
}

// Killed is the exit code of a container that ran out of memory.
const Killed = 137

// LimitedContainer is Container with so much memory and no swap, and a folder that it may write to.
func LimitedContainer(stage, folder, memory string, env []string, options ...string) *exec.Cmd {
	// In a container, root is the user who owns the folder.
	command := Container(stage, env, append(options, "--memory="+memory, "--memory-swap="+memory, "--user=0", "--volume="+folder+":"+folder)...)
	command.Dir = folder // where podman leaves a file when memory runs out
	return command
}
