//! Shared memory that knows who used each word since the last barrier.

#[derive(Clone, Copy)]
enum Users {
    Nobody,
    Reader(u32),
    /// Two of the readers, which is enough to name one besides any writer.
    Readers(u32, u32),
    Writer(u32),
    /// The latest of the threads that added atomically. Only more additions may follow.
    Adder(u32),
}

#[derive(Clone, Copy)]
struct Word {
    value: Option<u32>,
    users: Users,
}

pub struct SharedMemory(Vec<Word>);

impl SharedMemory {
    pub fn new(bytes: u32) -> Self {
        Self(vec![Word { value: None, users: Users::Nobody }; bytes as usize / 4])
    }

    pub fn pass_barrier(&mut self) {
        self.0.iter_mut().for_each(|word| word.users = Users::Nobody);
    }

    pub fn read(&mut self, index: usize, thread: u32) -> Result<u32, String> {
        let word = self.word(index)?;
        word.users = match word.users {
            Users::Writer(other) if other != thread => {
                return Err(race(thread, "reads", other, "wrote"));
            }
            Users::Adder(other) => return Err(race(thread, "reads", other, "added to")),
            Users::Reader(other) if other != thread => Users::Readers(other, thread),
            Users::Nobody => Users::Reader(thread),
            unchanged => unchanged,
        };
        word.value.ok_or_else(|| {
            format!("thread {thread} reads shared memory that nothing wrote: is a barrier missing?")
        })
    }

    pub fn write(&mut self, index: usize, thread: u32, value: u32) -> Result<(), String> {
        let word = self.word(index)?;
        match word.users {
            Users::Writer(other) if other != thread => Err(race(thread, "writes", other, "wrote")),
            Users::Adder(other) => Err(race(thread, "writes", other, "added to")),
            Users::Reader(other) | Users::Readers(other, _) | Users::Readers(_, other)
                if other != thread =>
            {
                Err(race(thread, "writes", other, "read"))
            }
            _ => {
                *word = Word { value: Some(value), users: Users::Writer(thread) };
                Ok(())
            }
        }
    }

    pub fn add(&mut self, index: usize, thread: u32, amount: u32) -> Result<u32, String> {
        let word = self.word(index)?;
        if let Users::Adder(_) = word.users {
            word.users = Users::Nobody;
        }
        let before = self.read(index, thread)?;
        self.write(index, thread, before.wrapping_add(amount))?;
        self.word(index)?.users = Users::Adder(thread);
        Ok(before)
    }

    fn word(&mut self, index: usize) -> Result<&mut Word, String> {
        self.0.get_mut(index).ok_or_else(|| "the kernel declares too few `shared_bytes`".into())
    }
}

fn race(thread: u32, does: &str, other: u32, did: &str) -> String {
    format!("thread {thread} {does} shared memory that thread {other} {did}: a barrier is missing")
}
