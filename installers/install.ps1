# Installs warmtray in an environment of its own, then runs `warmtray install` with this script's arguments.
#   install.ps1 [--yes] [--no-autostart] [--statusline] [--hold]
#   install.ps1 --uninstall [--yes] [--purge]
# WARMTRAY_SOURCE names a wheel, a folder or a git+ URL to install; the default is this checkout.
$ErrorActionPreference = 'Stop'

function Test-Command($name) { [bool](Get-Command $name -ErrorAction SilentlyContinue) }
function Assert-Success { if ($LASTEXITCODE) { exit $LASTEXITCODE } }

$source = if ($env:WARMTRAY_SOURCE) { $env:WARMTRAY_SOURCE } else { Split-Path $PSScriptRoot }
$venv = Join-Path $env:LOCALAPPDATA 'Programs\warmtray'
$tool, $bin = 'venv', (Join-Path $venv 'Scripts')
if (-not (Test-Path -LiteralPath $bin)) {
    if (Test-Command uv) { $tool, $bin = 'uv', (uv tool dir --bin) }
    elseif (Test-Command pipx) { $tool, $bin = 'pipx', (pipx environment --value PIPX_BIN_DIR) }
}
$warmtray = Join-Path $bin 'warmtray.exe'

if ($args.Count -and $args[0] -eq '--uninstall') {
    $rest = @($args | Select-Object -Skip 1)
    & $warmtray uninstall @rest
    Assert-Success
    switch ($tool) {
        uv { uv tool uninstall warmtray }
        pipx { pipx uninstall warmtray }
        venv { Remove-Item -LiteralPath $venv -Recurse -Force }
    }
    exit $LASTEXITCODE
}

switch ($tool) {
    uv { uv tool install --quiet --force --reinstall --compile-bytecode --python '>=3.11' $source }
    pipx { pipx install --force $source }
    venv {
        if (Test-Command py) { py -3 -m venv $venv }
        elseif (Test-Command python) { python -m venv $venv }
        else { throw 'warmtray needs Python 3.11 or later, or uv.' }
        Assert-Success
        & (Join-Path $bin 'python.exe') -m pip install --quiet --disable-pip-version-check --upgrade $source
    }
}
Assert-Success

& $warmtray install @args
Assert-Success
if (-not (Test-Command warmtray)) { Write-Host "To use the warmtray command, add $bin to your PATH." }
