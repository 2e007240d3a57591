# Installs warmtray in an environment of its own, then runs `warmtray install` with this script's arguments.
#   install.ps1 [--yes] [--no-autostart] [--statusline] [--hold]
#   install.ps1 --uninstall [--yes] [--purge]
# WARMTRAY_SOURCE names a wheel, a folder or a git+ URL to install; the default is this checkout.
$ErrorActionPreference = 'Stop'
[Console]::OutputEncoding = [Text.Encoding]::UTF8  # for the paths that uv and pipx print

if ($args -contains '--help' -or $args -contains '-h') {
    (Get-Content -LiteralPath $PSCommandPath -TotalCount 4) -replace '^# '
    exit
}

function Test-Command($name) { [bool](Get-Command $name -ErrorAction SilentlyContinue) }
function Assert-Success { if ($LASTEXITCODE) { exit $LASTEXITCODE } }

$source = if ($env:WARMTRAY_SOURCE) { $env:WARMTRAY_SOURCE } else { Split-Path $PSScriptRoot }
$venv = Join-Path $env:LOCALAPPDATA 'Programs\warmtray'
$tool, $bin = 'venv', (Join-Path $venv 'Scripts')
if (-not (Test-Path -LiteralPath (Join-Path $bin 'warmtray.exe'))) {
    if (Test-Command uv) { $tool, $bin = 'uv', (uv tool dir --bin) }
    elseif (Test-Command pipx) { $tool, $bin = 'pipx', (pipx environment --value PIPX_BIN_DIR) }
}
$warmtray = Join-Path $bin 'warmtray.exe'

# Windows cannot replace or delete the files of a running program, such as the tray.
function Stop-Warmtray {
    if (Test-Path -LiteralPath $warmtray) {
        Get-CimInstance Win32_Process -Filter "Name LIKE 'python%' OR Name LIKE 'warmtray%'" |
            Where-Object { $_.CommandLine -match 'pythonw\.exe"? -P -m tray_app' } |
            ForEach-Object { Stop-Process -Id $_.ProcessId -ErrorAction SilentlyContinue }
    }
}

function Add-Program {
    Stop-Warmtray
    switch ($tool) {
        uv { uv tool install --quiet --force --reinstall --compile-bytecode --python '>=3.11' $source }
        pipx { pipx install --force $source }
        venv {
            $python = 'py', 'python' | Where-Object { Test-Command $_ } | Select-Object -First 1
            if ($python) { & $python -c 'import sys; sys.exit(sys.version_info < (3, 11))' }
            if (-not $python -or $LASTEXITCODE) { throw 'warmtray needs Python 3.11 or later, or uv.' }
            & $python -m venv $venv
            Assert-Success
            & (Join-Path $bin 'python.exe') -m pip install --quiet --disable-pip-version-check --upgrade $source
        }
    }
    Assert-Success
}

function Remove-Program {
    Stop-Warmtray
    switch ($tool) {
        uv { uv tool uninstall warmtray; Assert-Success }
        pipx { pipx uninstall warmtray; Assert-Success }
        venv { Remove-Item -LiteralPath $venv -Recurse -Force }
    }
}

if ($args -contains '--uninstall') {
    $rest = @($args | Where-Object { $_ -ne '--uninstall' })
    $wasGone = -not (Test-Path -LiteralPath $warmtray)
    if ($wasGone) {
        Write-Host "The program is gone, and only it knows its files. It is installed in $bin for as long as this takes."
        Add-Program
    } else {
        Write-Host "The program in $bin goes too, once the rest is undone."
    }
    & $warmtray uninstall @rest
    $status = $LASTEXITCODE
    if ($wasGone -or -not $status) { Remove-Program }
    exit $status
}

Write-Host "Installing the program as $warmtray, in an environment of its own. Nothing else changes until you agree."
Add-Program

& $warmtray install @args
if ($LASTEXITCODE) { Write-Host "The program itself is installed. This script's --uninstall removes it." }
Assert-Success
if (-not (Test-Command warmtray)) { Write-Host "To use the warmtray command, add $bin to your PATH." }
