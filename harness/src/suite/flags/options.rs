//! The options of nvcc that warpdiff knows.

/// Where an option goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// To `nvcc -ptx`; [`Flags::for_ptxas`] knows what ptxas needs of it.
    Front,
    Ptxas,
    /// To the link of a program, and nowhere in a kernel case.
    Link,
    /// Only plain nvcc knows.
    Unknown,
    /// warpdiff sets it.
    Reserved,
}

/// Short name, long name, whether a value follows, and route; from `nvcc --help`.
const OPTIONS: &[(&str, &str, bool, Route)] = &[
    ("I", "include-path", true, Route::Front),
    ("D", "define-macro", true, Route::Front),
    ("U", "undefine-macro", true, Route::Front),
    ("O", "optimize", true, Route::Front),
    ("g", "debug", false, Route::Front),
    ("G", "device-debug", false, Route::Front),
    ("isystem", "system-include", true, Route::Front),
    ("include", "pre-include", true, Route::Front),
    ("std", "std", true, Route::Front),
    ("ccbin", "compiler-bindir", true, Route::Front),
    ("Xcompiler", "compiler-options", true, Route::Front),
    ("allow-unsupported-compiler", "allow-unsupported-compiler", false, Route::Front),
    ("expt-relaxed-constexpr", "expt-relaxed-constexpr", false, Route::Front),
    ("extended-lambda", "extended-lambda", false, Route::Front),
    ("lineinfo", "generate-line-info", false, Route::Front),
    ("fmad", "fmad", true, Route::Front),
    ("ftz", "ftz", true, Route::Front),
    ("prec-div", "prec-div", true, Route::Front),
    ("prec-sqrt", "prec-sqrt", true, Route::Front),
    ("use_fast_math", "use_fast_math", false, Route::Front),
    ("maxrregcount", "maxrregcount", true, Route::Front),
    ("rdc", "relocatable-device-code", true, Route::Front),
    ("Xptxas", "ptxas-options", true, Route::Ptxas),
    ("l", "library", true, Route::Link),
    ("L", "library-path", true, Route::Link),
    ("Xlinker", "linker-options", true, Route::Link),
    ("dlto", "dlink-time-opt", false, Route::Unknown),
    ("dopt", "dopt", true, Route::Unknown),
    ("Ofc", "Ofast-compile", true, Route::Unknown),
    ("Xnvlink", "nvlink-options", true, Route::Unknown),
    ("Xcicc", "cicc-options", true, Route::Unknown),
    ("Xcudafe", "cudafe-options", true, Route::Unknown),
    ("x", "x", true, Route::Unknown),
    ("MD", "generate-dependencies-with-compile", false, Route::Reserved),
    ("MMD", "generate-nonsystem-dependencies-with-compile", false, Route::Reserved),
    ("MF", "dependency-output", true, Route::Reserved),
    ("MT", "dependency-target-name", true, Route::Reserved),
    ("MP", "generate-dependency-targets", false, Route::Reserved),
    ("arch", "gpu-architecture", true, Route::Reserved),
    ("code", "gpu-code", true, Route::Reserved),
    ("gencode", "generate-code", true, Route::Reserved),
    ("o", "output-file", true, Route::Reserved),
    ("optf", "options-file", true, Route::Reserved),
    ("c", "compile", false, Route::Reserved),
    ("dc", "device-c", false, Route::Reserved),
    ("E", "preprocess", false, Route::Reserved),
    ("ptx", "ptx", false, Route::Reserved),
    ("cubin", "cubin", false, Route::Reserved),
    ("fatbin", "fatbin", false, Route::Reserved),
    ("run", "run", false, Route::Reserved),
];

/// Other names, short and long alike, for options above.
const ALIASES: [(&str, &str); 2] = [("lto", "dlto"), ("expt-extended-lambda", "extended-lambda")];

/// The other options that take a value, each by its short name and any long one. A value such as
/// that of `-Xfatbin -G` must not be read as an option, nor be parted from its own.
const WITH_VALUE: &str = "\
    apply-controls arbin/archiver-binary brief-diag/brief-diagnostics compress-mode cudadevrt \
    cudart ddp/dependency-drive-prefix default-stream device-entity-has-hidden-visibility \
    device-stack-protector diag-error diag-suppress diag-warn dp/drive-prefix dQ/version-ident \
    e/entries fdevice-sanitize fdevice-time-trace fdevice-time-trace-granularity fmax-errors \
    frandom-seed ftemplate-backtrace-limit ftemplate-depth hls/host-linker-script \
    idp/input-drive-prefix jtd/jump-table-density keep-dir ldir/libdevice-directory m/machine \
    odir/output-directory opt-info/optimization-info qpp-config run-args sanitize split-compile \
    split-compile-extended static-global-template-stub stdlib t/threads \
    target-dir/target-directory tile-preview time Werror Xarchive/archive-options \
    Xfatbin/fatbin-options Xnvasm/nvasm-options Xnvdisasm/nvdisasm-options \
    Xnvprune/nvprune-options Xtileiras/tileiras-options";

/// A word's short name, whether that takes a value, its route, and a value that is part of the word.
pub(super) fn identify(word: &str) -> (&'static str, bool, Route, Option<&str>) {
    let (spelled, attached) =
        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let is = |short: &str, long: &str| {
        spelled.strip_prefix('-') == Some(short) || spelled.strip_prefix("--") == Some(long)
    };
    let alias = ALIASES.iter().find(|(alias, _)| is(alias, alias)).map(|(_, short)| *short);
    for &(short, long, takes_value, route) in OPTIONS {
        if is(short, long) || alias == Some(short) {
            return (short, takes_value, route, attached);
        }
    }
    let mut others =
        WITH_VALUE.split(' ').map(|names| names.split_once('/').unwrap_or((names, names)));
    if others.any(|(short, long)| is(short, long)) {
        return ("", true, Route::Unknown, attached);
    }
    // One-letter options take their value with nothing between. These only look like them.
    let lookalike = ["-lib", "-link", "-ltoir"].contains(&spelled);
    for &(short, _, takes_value, route) in
        OPTIONS.iter().filter(|option| "IDUOlL".contains(option.0))
    {
        if let Some(value) =
            word.strip_prefix('-').and_then(|rest| rest.strip_prefix(short)).filter(|_| !lookalike)
        {
            return (short, takes_value, route, Some(value));
        }
    }
    ("", false, Route::Unknown, None)
}
