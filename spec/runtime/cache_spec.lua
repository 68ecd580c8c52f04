local child = require "spec.runtime.child"
local quote = require("spec.support.process").quote

local BUILT, FROM_DISK = "1 built, 0 from disk", "0 built, 1 from disk"

-- Code that runs one program, which differs for each `factor`, checks it and says where it came from.
local function job(factor, preamble)
  return (preamble or "") .. ([[

    local result = gpu.map({ 1, 2, 3 }, function(x) return x * %d end):totable()
    assert(result[3] == 3 * %d)
    print(("%%d built, %%d from disk"):format(gpu.stats().builds, gpu.stats().disk_hits))
  ]]):format(factor, factor)
end

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

local function write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

local function files_in(folder)
  local paths = {}
  for path in child.shell("find " .. quote(folder) .. " -type f | sort"):gmatch("[^\n]+") do
    paths[#paths + 1] = path
  end
  return paths
end

local function make_old(path) child.shell("touch -d '2 hours ago' " .. quote(path)) end

describe("the disk cache #compiled", function()
  local root, folder

  local function run(factor, preamble) return child.run(job(factor, preamble), { LUAGPU_CACHE = folder }) end

  -- Runs a job that is not in the cache, and returns the path of its entry.
  local function add_entry(factor)
    local known = {}
    child.shell("mkdir -p -m 700 " .. quote(folder))
    for _, path in ipairs(files_in(folder)) do known[path] = true end
    assert.equal(BUILT, run(factor))
    for _, path in ipairs(files_in(folder)) do
      if not known[path] then return path end
    end
    error("no entry was stored")
  end

  before_each(function()
    root = child.shell("mktemp -d")
    folder = root .. "/cache"
  end)

  after_each(function() child.shell("rm -rf " .. quote(root)) end)

  it("spares a second process the build, but only of the same program", function()
    assert.equal(BUILT, run(3))
    assert.equal(FROM_DISK, run(3))
    assert.equal(BUILT, run(5))
  end)

  it("makes its folder, and the parents, private", function()
    folder = root .. "/a/b"
    run(3)
    assert.equal("700\n700", child.shell(("stat -c %%a %s %s"):format(quote(root .. "/a"), quote(folder))))
  end)

  it("is filled by a process that exits without closing its state", function()
    assert.equal(BUILT, child.run(job(3) .. "os.exit(0)", { LUAGPU_CACHE = folder }))
    assert.equal(FROM_DISK, run(3))
  end)

  it("is shared by processes that start together", function()
    local command = child.command(job(3), { LUAGPU_CACHE = folder })
    local _, finished = child.shell((command .. " & "):rep(4) .. "wait"):gsub("%d built, %d from disk", "")
    assert.equal(4, finished)
    assert.equal(1, #files_in(folder))
    assert.equal(FROM_DISK, run(3))
  end)

  for damage, spoil in pairs {
    ["is empty"] = function() return "" end,
    ["is cut short"] = function(text) return text:sub(1, #text // 2) end,
    ["has bytes added"] = function(text) return text .. "more" end,
    ["has one bit changed"] = function(text) return text:sub(1, -2) .. string.char(text:byte(-1) ~ 1) end,
  } do
    it("replaces an entry that " .. damage, function()
      local entry = add_entry(3)
      write(entry, spoil(read(entry)))
      assert.equal(BUILT, run(3))
      assert.equal(FROM_DISK, run(3))
    end)
  end

  it("does not take one program's entry for another's", function()
    local first, second = add_entry(3), add_entry(5)
    write(second, read(first))
    assert.equal(BUILT, run(5))
  end)

  it("does not trust a folder that others can write", function()
    add_entry(3)
    child.shell("chmod 777 " .. quote(folder))
    assert.equal(BUILT, run(3))
    assert.matches("other users can write", child.run("print(gpu.info())", { LUAGPU_CACHE = folder }))
  end)

  it("does not trust an entry that others can write, and replaces it", function()
    local entry = add_entry(3)
    assert.equal("600", child.shell("stat -c %a " .. quote(entry)))
    child.shell("chmod 666 " .. quote(entry))
    assert.equal(BUILT, run(3))
    assert.equal(FROM_DISK, run(3))
  end)

  it("does not trust a folder of another user's", function()
    if child.shell("id -u") ~= "0" then return pending("only root can give a folder away") end
    local entry = add_entry(3)
    child.shell("chown 65534 " .. quote(folder))
    assert.equal(BUILT, run(3))
    assert.equal(BUILT, run(5))
    assert.same({ entry }, files_in(folder))
  end)

  it("stays usable, with little litter, when processes are killed as they write", function()
    local killer = root .. "/killed_writer.so"
    child.shell("${CC:-cc} -shared -fPIC spec/runtime/killed_writer.c -o " .. quote(killer))
    local preload = (os.getenv "LD_PRELOAD" or "") .. " " .. killer
    local function die() child.shell("! " .. child.command(job(5), { LUAGPU_CACHE = folder, LD_PRELOAD = preload })) end
    local entry = add_entry(3)
    die()
    assert.equal(2, #files_in(folder))
    for i = 1, 100 do write(("%s.%08x"):format(entry, i), "half") end
    die()
    assert.is_true(#files_in(folder) <= 10)
    assert.equal(FROM_DISK, run(3))
    assert.equal(BUILT, run(5))
    assert.equal(FROM_DISK, run(5))
  end)

  it("does without a folder that cannot be made", function()
    write(root .. "/file", "")
    folder = root .. "/file/cache"
    assert.equal(BUILT, run(3))
    assert.equal(BUILT, run(3))
  end)

  describe("chooses its folder", function()
    -- The folders that gain an entry. PoCL's own cache is kept apart.
    local function folders_used(variables, preamble)
      for _, name in ipairs { "LUAGPU_CACHE", "XDG_CACHE_HOME", "HOME" } do
        variables[name] = variables[name] or false
      end
      variables.POCL_CACHE_DIR = root .. "/pocl"
      assert.equal(BUILT, child.shell("cd " .. quote(root) .. " && " .. child.command(job(3, preamble), variables)))
      return child.shell("find " .. quote(root) .. " -name '*.luagpu' -printf '%h\\n'")
    end

    it("from gpu.configure first", function()
      local preamble = ("gpu.configure { cache_dir = %q }"):format(root .. "/configured")
      assert.equal(root .. "/configured", folders_used({ LUAGPU_CACHE = folder }, preamble))
    end)

    it("then from XDG_CACHE_HOME", function()
      assert.equal(root .. "/xdg/lua-gpu", folders_used { XDG_CACHE_HOME = root .. "/xdg", HOME = root })
    end)

    it("then from HOME", function() assert.equal(root .. "/.cache/lua-gpu", folders_used { HOME = root }) end)

    it("and has none without HOME", function() assert.equal("", folders_used {}) end)

    it("and has none when it is off", function()
      assert.equal("", folders_used { LUAGPU_CACHE = "off", HOME = root })
    end)
  end)

  describe("under a limit", function()
    local function limit(bytes) return ("gpu.configure { cache_limit = %d }"):format(bytes) end

    it("drops the entry that was used longest ago", function()
      local first, second = add_entry(3), add_entry(5)
      make_old(first)
      make_old(second)
      assert.equal(FROM_DISK, run(3))
      assert.equal(BUILT, run(7, limit(#read(first) * 5 // 2)))
      assert.equal(2, #files_in(folder))
      assert.equal(FROM_DISK, run(3))
      assert.equal(FROM_DISK, run(7))
    end)

    it("stores nothing larger than the limit", function()
      local entry = add_entry(3)
      assert.equal(BUILT, run(5, limit(100)))
      assert.same({ entry }, files_in(folder))
    end)

    it("removes abandoned temporary files, and no one else's files", function()
      local entry = add_entry(3)
      local abandoned, in_progress = entry .. ".0123abcd", entry .. ".4567abcd"
      local foreign = { folder .. "/notes.luagpu", entry .. ".backup", (entry:gsub("luagpu$", "bin")) }
      for _, path in ipairs { abandoned, table.unpack(foreign) } do
        write(path, "text")
        make_old(path)
      end
      write(in_progress, "text")

      assert.equal(BUILT, run(5, limit(#read(entry) * 3 // 2)))
      assert.is_nil((io.open(entry)))
      assert.is_nil((io.open(abandoned)))
      for _, path in ipairs { in_progress, table.unpack(foreign) } do assert.equal("text", read(path)) end
    end)
  end)
end)

describe("the cache in memory #compiled", function()
  it("builds one program for two functions with the same text", function()
    local same_again = [[gpu.map({ 4, 5, 6 }, load("return function(y) return y * 3 end")()):totable()]]
    assert.equal(BUILT, child.run(job(3, same_again), { LUAGPU_CACHE = "off" }))
  end)
end)
