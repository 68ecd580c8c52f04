local check = require "spec.support.check"
local gpu = require "gpu"
local image = require "gpu.image"
local new_scratch = require "spec.files.scratch"
local process = require "spec.support.process"

local PIXELS = { { 1, 2 }, { 3, 4 } }
local _, user = process.run "id -u"

for name, module in pairs { gpu = gpu, ["gpu.image"] = image } do
  describe("a path given to " .. name, function()
    local scratch
    before_each(function() scratch = new_scratch() end)
    after_each(function() scratch:remove() end)

    local function save(file) module.save(PIXELS, scratch:path(file)) end
    local function holds_pixels(file) check.identical(PIXELS, module.load(scratch:path(file)):totable()) end

    -- The command that saves noise from another process.
    local function saving(path)
      return ("LUAGPU_DEVICE=lua %s -e %s"):format(process.lua(), process.quote(([[
        local gpu, noise = require "gpu", {}
        for i = 1, 1 << 12 do noise[i] = string.pack("j", math.random(0)) end
        local ok, message = pcall(require(%q).save, gpu.frombytes(table.concat(noise), "u8", { 128, 256 }), %q)
        io.stderr:write(ok and "" or message)]]):format(name, path)))
    end

    it("is only text, of any length that the system takes", function()
      for _, file in ipairs { "a b'$(c)%s\né", "-", ("n"):rep(255) } do
        save(file)
        holds_pixels(file)
      end
    end)

    it("is refused by a save if it names another format", function()
      local other, writer = table.unpack(module == gpu and { "a.PNG", "gpu.image" } or { "a.npy", "gpu.save" })
      check.raises(function() save(other) end, "paths_spec.lua:", writer)
      for _, file in ipairs { "a.JPG", "a.csv", "a.npz", "a.npy.gz", "a.h5", "a.mat", "a.svg" } do
        check.raises(function() save(file) end, "paths_spec.lua:", file .. " names another format")
      end
      assert.equal("", scratch:names())
      scratch:shell "mkdir in.csv"
      for _, file in ipairs { "a.tmp", "in.csv/a", module == gpu and "a.csv.NPY" or "a.jpg.PNG" } do
        save(file)
        holds_pixels(file)
      end
    end)

    it("comes second in a save, and no options follow it", function()
      local path = scratch:path "a"
      check.raises(function() module.save(path, PIXELS) end, "paths_spec.lua:", "and then the path")
      for _, request in ipairs { "f32", { dtype = "f32" }, { channels = 3 } } do
        check.raises(function() module.save(PIXELS, path, request) end, "paths_spec.lua:", "takes no options")
      end
      assert.equal("", scratch:names())
      module.save(PIXELS, path:gsub("a$", "b"))
      holds_pixels "b"
    end)

    it("is named with the reason when it cannot be used", function()
      scratch:shell "mkdir folder && ln -s loop loop && mkfifo pipe"
      for file, why in pairs {
        folder = "Is a directory", ["missing/a"] = "No such file", ["missing/"] = "No such file",
        loop = "symbolic links", [("n"):rep(256)] = "too long",
      } do
        check.raises(function() save(file) end, "paths_spec.lua:", "cannot write " .. scratch:path(file), why)
        check.raises(function() holds_pixels(file) end, "paths_spec.lua:", "cannot read " .. scratch:path(file), why)
      end
      check.raises(function() holds_pixels "pipe" end, "not a regular file")
      check.raises(function() save "a\0b" end, "zero byte")
      check.raises(function() holds_pixels "a\0b" end, "zero byte")
      check.raises(function() module.save(PIXELS) end, "expected a path, got nil")
      check.raises(function() module.save(PIXELS, "") end, "No such file")
      assert.equal("folder loop pipe", scratch:names())
    end)

    it("keeps its links and its permissions", function()
      scratch:shell "mkdir in && echo old > in/real && chmod 640 in/real && ln -s real in/near && ln -s in/near far"
      scratch:shell "ln -s $PWD/new dangling && touch usual"
      save "far"
      save "dangling"
      holds_pixels "in/real"
      holds_pixels "new"
      assert.equal("640", scratch:shell "test -L far -a -L in/near -a -L dangling && stat -c %a in/real")
      assert.equal(scratch:shell "stat -c %a usual", scratch:shell "stat -c %a new")
    end)

    if user ~= "0\n" then
      it("is left alone if it or its folder is read-only", function()
        scratch:shell "mkdir closed && echo old | tee closed/a > locked && chmod a-w closed locked"
        check.raises(function() save "locked" end, "Permission denied")
        check.raises(function() save "closed/new" end, "Permission denied")
        check.raises(function() save "closed/a" end, "its folder is not writable")
        assert.equal("old\nold", scratch:shell "cat locked closed/a")
      end)
    end

    it("is written directly if it is a device or a pipe", function()
      check.raises(function() module.save(PIXELS, "/dev/full") end, "/dev/full: No space left")
      scratch:shell(saving "/dev/stdout" .. " | cat > piped && " .. saving "/dev/stdout" .. " > redirected")
      assert.same({ 128, 256 }, module.load(scratch:path "piped").shape)
      assert.same({ 128, 256 }, module.load(scratch:path "redirected").shape)
    end)

    it("keeps its old file, and nothing else, when a save fails", function()
      save "a"
      assert.matches("cannot write a: File too large", scratch:shell("ulimit -f 16 && " .. saving "a"))
      check.raises(function()
        local faulty = gpu.generate({ 2, 2 }, function(i) return i < 2 and 1 or error "no pixel" end, "u8")
        module.save(faulty, scratch:path "a")
      end, "no pixel")
      holds_pixels "a"
      assert.equal("a", scratch:names())
    end)
  end)
end
