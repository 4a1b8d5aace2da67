//! A launch's shape, memory and arguments, in the words of `launch.toml`.

use crate::fixes::Argument;
use crate::fixes::objects::Objects;
use crate::lift_files::MOST_BYTES;
use crate::sys::handles::{Memory, Sampler};
use crate::sys::loader::Loader;
use crate::sys::{Address, cl};

/// An argument, with its handle told from a number.
pub enum Given {
    Value(Vec<u8>),
    Room(usize),
    Memory(Memory),
    Sampler(Sampler),
    Shared { start: Address, bytes: usize, offset: usize },
}

impl Given {
    pub fn of(argument: &Argument, objects: &Objects) -> Result<Self, &'static str> {
        Ok(match argument {
            Argument::Unset => return Err("is not set, or is set by an extension"),
            Argument::Room(bytes) => Self::Room(*bytes),
            Argument::Shared(0) => Self::Room(size_of::<Address>()),
            Argument::Shared(address) => {
                let allocation = objects.shared.range(..=address).next_back();
                let (&start, &(bytes, flags)) = allocation
                    .filter(|(start, (bytes, _))| address - *start < *bytes)
                    .ok_or("points to system or unified shared memory, whose size is not known")?;
                if flags & cl::MEM_SVM_FINE_GRAIN_BUFFER != 0 {
                    return Err("is fine-grained shared memory, which the host may change at any time");
                }
                Self::Shared { start, bytes, offset: address - start }
            }
            Argument::Bytes(bytes) => match argument.as_memory() {
                Some(memory) if objects.memory.contains_key(&memory) => Self::Memory(memory),
                Some(Memory(handle)) if objects.samplers.contains_key(&Sampler(handle)) => {
                    Self::Sampler(Sampler(handle))
                }
                _ => Self::Value(bytes.clone()),
            },
        })
    }
}

/// Memory that is copied whole, however many arguments lie in it.
#[derive(Clone, Copy, PartialEq)]
pub struct Store {
    pub place: Place,
    pub bytes: usize,
    /// The host may not read it.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Buffer(Memory),
    Image(Memory, [usize; 3]),
    Shared(Address),
}

#[derive(Default)]
pub struct Description {
    pub text: String,
    pub stores: Vec<Store>,
}

impl Description {
    /// # Safety
    /// The arguments' objects must be alive.
    pub unsafe fn new(loader: &Loader, shape: [&[usize]; 3], arguments: &[Given]) -> Result<Self, String> {
        let [global, local, offset] = shape;
        let text = format!("global = {global:?}\nlocal = {local:?}\noffset = {offset:?}\n");
        let mut description = Self { text, stores: Vec::new() };
        for (n, argument) in arguments.iter().enumerate() {
            // SAFETY: the caller's promise.
            let fields = unsafe { description.argument(loader, argument) };
            description.text +=
                &format!("[[arguments]]\n{}\n", fields.map_err(|why| format!("argument {n} {why}"))?);
        }
        let bytes: u64 = description.stores.iter().map(|store| store.bytes as u64).sum();
        if bytes > MOST_BYTES {
            let [bytes, most] = [bytes, MOST_BYTES].map(|bytes| bytes.div_ceil(1 << 20));
            return Err(format!(
                "its memory holds {bytes} MiB, and the limit is {most}. Give the program less data"
            ));
        }
        Ok(description)
    }

    /// Returns its number.
    fn store(&mut self, store: Store, fields: &str) -> usize {
        self.stores.iter().position(|known| known.place == store.place).unwrap_or_else(|| {
            self.text += &format!("[[memory]]\nbytes = {}\n{fields}\n", store.bytes);
            self.stores.push(store);
            self.stores.len() - 1
        })
    }

    unsafe fn argument(&mut self, loader: &Loader, argument: &Given) -> Result<String, &'static str> {
        Ok(match *argument {
            Given::Value(ref bytes) => {
                let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                format!("kind = 'value'\nhex = '{digits}'")
            }
            Given::Room(bytes) => format!("kind = 'room'\nbytes = {bytes}"),
            Given::Shared { start, bytes, offset } => {
                let number = self
                    .store(Store { place: Place::Shared(start), bytes, is_hidden: false }, "kind = 'shared'");
                format!("kind = 'memory'\nmemory = {number}\nview = [{offset}, {}]", bytes - offset)
            }
            Given::Sampler(sampler) => {
                // SAFETY: our caller's promise.
                let query = unsafe { loader.ask(sampler) };
                let [normalized, addressing, filter] =
                    [cl::SAMPLER_NORMALIZED_COORDS, cl::SAMPLER_ADDRESSING_MODE, cl::SAMPLER_FILTER_MODE]
                        .map(|name| query.number::<u32>(name).unwrap_or(0));
                format!(
                    "kind = 'sampler'\nnormalized = {}\naddressing = {addressing}\nfilter = {filter}",
                    normalized != 0
                )
            }
            // SAFETY: our caller's promise.
            Given::Memory(memory) => format!("kind = 'memory'\n{}", unsafe { self.memory(loader, memory) }?),
        })
    }

    unsafe fn memory(&mut self, loader: &Loader, memory: Memory) -> Result<String, &'static str> {
        const UNKNOWN: &str = "is memory that the driver will not describe";
        // SAFETY: our caller's promise, and a view keeps its parent alive.
        let (ask, image) = unsafe { (|memory: Memory| loader.ask(memory), loader.ask_image(memory)) };
        let size = |memory| ask(memory).number::<usize>(cl::MEM_SIZE).ok_or(UNKNOWN);
        let is_hidden = |memory| {
            let flags = ask(memory).number::<u64>(cl::MEM_FLAGS).unwrap_or(0);
            flags & (cl::MEM_HOST_NO_ACCESS | cl::MEM_HOST_WRITE_ONLY) != 0
        };
        match ask(memory).number::<u32>(cl::MEM_TYPE).ok_or(UNKNOWN)? {
            cl::MEM_OBJECT_PIPE => Err("is a pipe"),
            cl::MEM_OBJECT_BUFFER => {
                let parent =
                    ask(memory).number(cl::MEM_ASSOCIATED_MEMOBJECT).filter(|&it| it != Memory::NULL);
                let whole = parent.unwrap_or(memory);
                let store =
                    Store { place: Place::Buffer(whole), bytes: size(whole)?, is_hidden: is_hidden(whole) };
                let mut fields = format!("memory = {}", self.store(store, "kind = 'buffer'"));
                if parent.is_some() {
                    let offset: usize = ask(memory).number(cl::MEM_OFFSET).ok_or(UNKNOWN)?;
                    fields += &format!("\nview = [{offset}, {}]", size(memory)?);
                }
                Ok(fields)
            }
            kind => {
                let [width, height, depth, layers, element] = [
                    cl::IMAGE_WIDTH,
                    cl::IMAGE_HEIGHT,
                    cl::IMAGE_DEPTH,
                    cl::IMAGE_ARRAY_SIZE,
                    cl::IMAGE_ELEMENT_SIZE,
                ]
                .map(|name| image.number::<usize>(name).unwrap_or(0).max(1));
                let region = match kind {
                    cl::MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
                    cl::MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
                    _ => [width, height, depth],
                };
                let [order, channel]: [u32; 2] = image.number(cl::IMAGE_FORMAT).ok_or(UNKNOWN)?;
                let fields = format!(
                    "kind = 'image'\nimage_type = {kind}\nchannel_order = {order}\nchannel_type = {channel}\n\
                     size = {region:?}"
                );
                let bytes = region.into_iter().fold(element, usize::saturating_mul);
                let store =
                    Store { place: Place::Image(memory, region), bytes, is_hidden: is_hidden(memory) };
                Ok(format!("memory = {}", self.store(store, &fields)))
            }
        }
    }
}
