//! The CUDA driver API. Only worker processes call into it: a device fault poisons a context for good.

use std::ffi::{CString, OsString, c_void};
use std::ops::Range;
use std::path::PathBuf;
use std::ptr;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};

use super::{Device, Driver};
use crate::build::Call;
use crate::suite::{Arch, Launch, Release};

/// Whether a driver library is installed. Cheap, since it does not start the driver.
pub fn is_driver_present() -> bool {
    // SAFETY: this only tries to load the library.
    unsafe { sys::is_culib_present() }
}

/// `LD_LIBRARY_PATH` for a worker, if it needs another. cudarc asks for `libcuda.so` first, so the stub
/// that toolkits keep for linking would hide the driver, which programs find as `libcuda.so.1`.
pub(super) fn library_path() -> Option<OsString> {
    let list = std::env::var_os("LD_LIBRARY_PATH")?;
    let is_real =
        |folder: &PathBuf| !folder.ends_with("stubs") || folder.join("libcuda.so.1").exists();
    // SAFETY: this only tries to load the library.
    let has_driver =
        || !unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY) }.is_null();
    let kept = std::env::join_paths(std::env::split_paths(&list).filter(is_real)).ok()?;
    (kept != list && has_driver()).then_some(kept)
}

/// A failed driver call.
#[derive(Debug)]
pub(super) struct Refusal(DriverError);

impl From<DriverError> for Refusal {
    fn from(error: DriverError) -> Refusal {
        Refusal(error)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = self.0.error_name().unwrap_or(c"a CUDA error").to_string_lossy();
        write!(
            f,
            "{name}: {}",
            self.0.error_string().unwrap_or(c"no description").to_string_lossy()
        )
    }
}

impl Refusal {
    /// Whether this machine lacks something or has failed, so that the code is not to blame.
    pub fn is_limitation(&self) -> bool {
        use CUresult::*;
        let lacks = [
            CUDA_ERROR_OUT_OF_MEMORY,
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
            CUDA_ERROR_JIT_COMPILATION_DISABLED,
            CUDA_ERROR_DEVICE_UNAVAILABLE,
            CUDA_ERROR_DEVICE_NOT_LICENSED,
            CUDA_ERROR_ECC_UNCORRECTABLE,
            CUDA_ERROR_NVLINK_UNCORRECTABLE,
            CUDA_ERROR_OPERATING_SYSTEM,
            CUDA_ERROR_SYSTEM_NOT_READY,
            CUDA_ERROR_MPS_RPC_FAILURE,
            CUDA_ERROR_MPS_SERVER_NOT_READY,
            CUDA_ERROR_MPS_CLIENT_TERMINATED,
        ];
        lacks.contains(&self.0.0)
    }
}

type Result<T> = std::result::Result<T, Refusal>;

/// Starts the driver. `None` means that there is no GPU, and an error that the driver is broken.
pub(super) fn start() -> Result<Option<Driver>> {
    match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
            return Ok(None);
        }
        other => other?,
    }
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    let devices: Vec<Device> =
        (0..result::device::get_count()?).map(describe).collect::<Result<_>>()?;
    let release = Release::new((version / 1000) as u16, (version % 1000 / 10) as u16);
    Ok((!devices.is_empty()).then_some(Driver { release, devices }))
}

fn describe(ordinal: i32) -> Result<Device> {
    use sys::CUdevice_attribute::*;
    let device = result::device::get(ordinal)?;
    // SAFETY: the driver has just given us the device.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) };
    let number = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
        + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let hex: String =
        result::device::get_uuid(device)?.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let uuid = format!(
        "GPU-{}-{}-{}-{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..]
    );
    Ok(Device {
        name: result::device::get_name(device)?,
        arch: Arch::new(number as u16),
        uuid,
        exclusive: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? != 0,
        runs: 0,
        driver: None,
    })
}

/// Device memory that grows when more is asked of it, and then loses its contents.
#[derive(Default)]
struct Block {
    address: u64,
    capacity: usize,
}

impl Block {
    fn reserve(&mut self, len: usize) -> Result<u64> {
        if len > self.capacity {
            self.free()?;
            let capacity = len.next_multiple_of(1 << 20);
            // SAFETY: nothing reads the memory before it is written.
            *self = Block { address: unsafe { result::malloc_sync(capacity) }?, capacity };
        }
        Ok(self.address)
    }

    fn free(&mut self) -> Result<()> {
        if std::mem::take(&mut self.capacity) > 0 {
            // SAFETY: the block is ours, and no kernel is running.
            unsafe { result::free_sync(self.address) }?;
        }
        Ok(())
    }
}

/// A device's primary context, current on this thread, and some of its memory.
#[derive(Default)]
pub(super) struct Context {
    arena: Block,
    scratch: Block,
    counter: Block,
}

impl Context {
    pub fn new(ordinal: usize) -> Result<Context> {
        let device = result::device::get(ordinal as i32)?;
        // SAFETY: the device is the driver's, and the context is retained until the process ends.
        unsafe { result::ctx::set_current(result::primary_ctx::retain(device)?)? };
        // The driver drops the oldest lines without a word when this fills, as its default does at
        // about 60,000. It is allocated only for code that prints.
        result::ctx::set_limit(sys::CUlimit::CU_LIMIT_PRINTF_FIFO_SIZE, 128 << 20)?;
        Ok(Context::default())
    }

    /// The address of the arena, with room for `len` bytes. If it had that already, it keeps its contents,
    /// and otherwise the scratch memory makes way.
    pub fn arena(&mut self, len: usize) -> Result<u64> {
        if len > self.arena.capacity {
            self.scratch.free()?;
        }
        self.arena.reserve(len)
    }

    pub fn fill(&self, range: Range<usize>, byte: u8) -> Result<()> {
        assert!(range.end <= self.arena.capacity);
        let address = self.arena.address + range.start as u64;
        // SAFETY: the range is within the arena.
        Ok(unsafe { result::memset_d8_sync(address, byte, range.len()) }?)
    }

    /// Memory that a device can copy to directly, which is several times faster. It is never freed.
    pub fn pinned(&self, len: usize) -> &'static mut [u8] {
        let bytes = crate::memory::zeros(len).leak();
        // SAFETY: the memory outlives the context. If it cannot be pinned, copies are only slower.
        unsafe { sys::cuMemHostRegister_v2(bytes.as_mut_ptr().cast(), len, 0) };
        bytes
    }

    /// Copies `bytes` into the arena.
    pub fn upload(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        assert!(offset + bytes.len() <= self.arena.capacity);
        // SAFETY: the copy is within the arena.
        Ok(unsafe { result::memcpy_htod_sync(self.arena.address + offset as u64, bytes) }?)
    }

    /// The address of `len` bytes that are never copied either way.
    pub fn scratch(&mut self, len: usize) -> Result<u64> {
        self.scratch.reserve(len)
    }

    /// Whether the device has `len` bytes for scratch.
    pub fn has_spare(&self, len: usize) -> bool {
        result::mem_get_info().is_ok_and(|(free, _)| free + self.scratch.capacity >= len)
    }

    /// Copies a range of the arena to the same range of the scratch memory.
    pub fn copy_to_scratch(&self, range: Range<usize>) -> Result<()> {
        assert!(range.end <= self.arena.capacity.min(self.scratch.capacity));
        let [from, to] = [&self.arena, &self.scratch].map(|it| it.address + range.start as u64);
        // SAFETY: the range is within both.
        Ok(unsafe { result::memcpy_dtod_sync(to, from, range.len()) }?)
    }

    /// What `launch` adds to a counter, whose address it is given.
    pub fn count(&mut self, launch: impl FnOnce(u64) -> Result<()>) -> Result<u64> {
        let (counter, mut count) = (self.counter.reserve(size_of::<u64>())?, [0u64]);
        // SAFETY: the block has room for the count. The copy waits for the launch, on their one stream.
        unsafe {
            result::memset_d8_sync(counter, 0, size_of::<u64>())?;
            launch(counter)?;
            result::memcpy_dtoh_sync(&mut count, counter)?;
        }
        Ok(count[0])
    }

    /// Waits for every launch, and flushes what they printed to this process's stdout.
    pub fn finish(&self) -> Result<()> {
        let finished = result::ctx::synchronize();
        // SAFETY: a null stream means all of them.
        unsafe { libc::fflush(ptr::null_mut()) };
        Ok(finished?)
    }

    /// Copies `bytes` out of the arena.
    pub fn download(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset + bytes.len() <= self.arena.capacity);
        // SAFETY: the copy is within the arena.
        Ok(unsafe { result::memcpy_dtoh_sync(bytes, self.arena.address + offset as u64) }?)
    }

    /// Compiles and links PTX modules with the driver's own compiler, into a cubin.
    pub fn compile<'a>(&self, modules: impl Iterator<Item = &'a [u8]>) -> Result<Vec<u8>> {
        let (mut link, mut cubin, mut size) = (ptr::null_mut(), ptr::null_mut(), 0);
        // SAFETY: every pointer outlives its call, and the cubin is copied before the link that owns it goes.
        unsafe {
            sys::cuLinkCreate_v2(0, ptr::null_mut(), ptr::null_mut(), &mut link).result()?;
            for module in modules {
                let mut text = [module, &[0]].concat();
                let (kind, data) =
                    (sys::CUjitInputType::CU_JIT_INPUT_PTX, text.as_mut_ptr().cast());
                sys::cuLinkAddData_v2(
                    link,
                    kind,
                    data,
                    text.len(),
                    ptr::null(),
                    0,
                    ptr::null_mut(),
                    ptr::null_mut(),
                )
                .result()?;
            }
            sys::cuLinkComplete(link, &mut cubin, &mut size).result()?;
            let bytes = std::slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec();
            sys::cuLinkDestroy(link).result()?;
            Ok(bytes)
        }
    }

    /// Loads a cubin, or PTX that ends in a zero byte, with its device globals freshly initialised.
    pub fn load(&self, image: &[u8]) -> Result<Module> {
        // SAFETY: the image is a compiler's whole output. If the driver chokes on it, only this worker dies.
        Ok(Module(unsafe { result::module::load_data(image.as_ptr().cast()) }?))
    }
}

pub(super) struct Module(sys::CUmodule);

impl Module {
    /// Queues a kernel, to run after those before it.
    pub fn launch(&self, launch: &Launch, call: &Call, addresses: &[u64]) -> Result<()> {
        let mut parameters: Vec<Vec<u8>> =
            call.parameters.iter().map(|parameter| parameter.resolve(addresses)).collect();
        let mut pointers: Vec<*mut c_void> =
            parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let name = CString::new(call.entry.as_str()).unwrap_or_default();
        // SAFETY: the parameters were checked against the kernel's signature for number and size.
        unsafe {
            let function = result::module::get_function(self.0, name)?;
            if launch.shared_bytes > 0 {
                // Past 48 KiB, a kernel must ask.
                let most =
                    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                result::function::set_function_attribute(
                    function,
                    most,
                    launch.shared_bytes as i32,
                )?;
            }
            let (grid, block) = (launch.grid.into(), launch.block.into());
            result::launch_kernel(
                function,
                grid,
                block,
                launch.shared_bytes,
                ptr::null_mut(),
                &mut pointers,
            )?;
        }
        Ok(())
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the module. After a fault this fails, and the worker is replaced.
        let _ = unsafe { result::module::unload(self.0) };
    }
}
