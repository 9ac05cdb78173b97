package checkout

import (
	"os"

	"pipeline-gen/internal/toolchain"
)

// installer is nil without `install_tools`. A copy of an earlier commit also follows the checkout's setting,
// since the machines may have had no tools of their own since that was switched on.
func (p *Project) installer() *toolchain.Installer {
	if !p.Config().InstallTools && !p.checkoutInstalls {
		return nil
	}
	return &toolchain.Installer{Mirror: os.Getenv(toolchain.MirrorVariable), Log: p.Log}
}
