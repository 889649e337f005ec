"""What is on screen, and what is run, against what was asked."""

import random
import re
import shlex
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

import advnoise
from advnoise.methods import METHODS
from advnoise.options import Options
from tests.support import ASSETS, COFFEE, RESNET18
from tests.ui.visit import LABELS, Visit


def test_the_target_box_searches_as_the_library_does(visit, tiny):
    page, options = visit.page, visit.page.locator("#target [role=option]")
    visit.turn_off_automatic_runs()
    visit.aim("<b>bold</b> & oc")
    visit.says(f'see "{LABELS[4]}"')
    visit.aim("3")
    expect(visit.target).to_have_value("Pizza")
    visit.choose("Model", "ResNet-18")
    visit.commands(f"--target pizza --model {RESNET18}")
    meant = {"zebar": "zebra", "lion": "lion", "bee": "bee", "t shirt": "jersey", "a dog": "dog"}
    meant |= {"ice-cream": "ice cream", "cell phone": "cellular telephone"}
    for typed, name in meant.items():
        visit.aim(typed)
        expect(visit.target).to_have_value(name)
        visit.says(f'see "{name}"')

    for typed in "man", "panda", "crane":
        visit.target.fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#target .undecided")).to_be_visible()
        expect(visit.target).to_have_value(typed)
    expect(options.nth(1)).to_contain_text("crane (")
    second = options.nth(1).inner_text()
    assert not re.search(r"\d", options.first.inner_text() + second)
    options.nth(1).click()
    visit.commands(re.escape(shlex.quote(second)))

    visit.choose("Model", tiny)
    visit.says('The classes are "goldfish"')
    visit.target.click()
    page.keyboard.type("toaster")
    page.click("#run")
    visit.says('"toaster" at')
    visit.aim("giraffe")
    visit.press("Try CLIP, which takes any words")
    visit.commands("--target giraffe --model clip")
    expect(page.get_by_label("Model", exact=True)).to_have_value("CLIP (any words)")


def test_on_a_slow_line_the_sliders_change_with_the_method(visit):
    held = []
    visit.turn_off_automatic_runs()
    visit.page.route("**/run/predict*", lambda route: held.append(route))
    visit.choose("Method", "cw")
    expect(visit.number("Step size")).to_have_value("0.005")
    visit.slider("Step size").press("ArrowRight")
    moved = visit.number("Step size").input_value()
    assert 0.005 < float(moved) < 0.01
    visit.page.unroute_all(behavior="ignoreErrors")
    visit.commands(f"--method cw .*--step-size {moved} ")


def test_a_shortcut_says_that_it_waits_and_gives_way_to_a_pick(visit, browser, server):
    visit.turn_off_automatic_runs()
    with Visit(browser.new_page(), server.url) as other:
        other.number("Iterations").fill("500")
        other.choose("Model", "ResNet-18")
        other.commands(RESNET18)
        other.says("of 500")
        visit.press("Hardest")
        visit.says("in line")
        visit.aim("zebra")
        visit.says('see "zebra"')
    visit.page.click("#run")
    visit.reached("--target zebra")
    expect(visit.target).to_have_value("zebra")


def test_choices_are_kept_and_defaults_follow(visit, tiny):
    visit.turn_off_automatic_runs()
    visit.aim("any other")
    expect(visit.number("Threshold")).to_have_value("0")
    visit.page.get_by_label("True label").fill("zebra")
    visit.page.keyboard.press("Enter")
    visit.commands("--true-label zebra")
    visit.press("Easy")
    expect(visit.target).to_have_value(advnoise.classify(ASSETS / "cat.png", tiny)[1].label)
    expect(visit.number("Threshold")).to_have_value("0.9")
    expect(visit.page.get_by_label("True label")).to_be_hidden()

    visit.number("Threshold").fill("0.99")
    visit.box("Survive sharing").check()
    visit.aim("any other")
    visit.choose("Method", "deepfool")
    expect(visit.box("Survive sharing")).to_be_disabled()
    expect(visit.box("Survive sharing")).not_to_be_checked()
    visit.shows("#about", "Only a limit")
    visit.aim("toaster")
    visit.choose("Method", "pgd")
    visit.number("Radius").fill("16")
    step = Options.checked(True, method="pgd", survive=True, radius=16).settings["step_size"]
    expect(visit.number("Step size")).to_have_value(f"{step:g}")
    visit.number("Step size").fill("0.3")
    visit.number("Radius").fill("6")
    command = "toaster.*--threshold 0.99 --survive.* --step-size 0.3 .*--radius 6"
    visit.commands(command)

    visit.page.reload()
    visit.commands(command)
    expect(visit.box("Survive sharing")).to_be_checked()
    expect(visit.box("Re-run when")).not_to_be_checked()
    expect(visit.slider("Radius")).to_have_value("6")
    expect(visit.target).to_have_value("toaster")
    visit.press("Reset the sliders")
    expect(visit.number("Threshold")).to_have_value("0.9")


class Player:
    """Does things at random without waiting for the page, and notes what it has asked for."""

    def __init__(self, visit, seed, folder):
        self.visit, self.random, self.folder = visit, random.Random(seed), folder
        self.photo, self.target, self.method = ASSETS / "cat.png", "goldfish", "minimal"
        self.options, self.iterations = {}, {}

    def act(self):
        moves = [self.set_method, self.set_target, self.set_threshold, self.set_iterations]
        moves += [self.set_format, self.upload, self.example, self.stop, self.run]
        self.random.choice(moves)()
        self.visit.page.wait_for_timeout(self.random.choice([0, 0, 30, 250]))

    def set_method(self):
        self.method = self.random.choice(["minimal", "pgd", "cw", "deepfool", "pgd-linf"])
        self.visit.choose("Method", self.method)

    def set_target(self):
        self.target = self.random.choice([*LABELS[:4], "any other class"])
        self.visit.target.fill(self.target)
        self.visit.page.keyboard.press("Tab")

    def set_threshold(self):
        self.options["threshold"] = self.random.randrange(300, 800) / 1000
        self.visit.number("Threshold").fill(str(self.options["threshold"]))

    def set_iterations(self):
        self.iterations[self.method] = self.random.randrange(21, 39)
        self.visit.number("Iterations").fill(str(self.iterations[self.method]))

    def set_format(self):
        self.options["format"] = self.random.choice(["png", "jpeg"])
        self.visit.page.get_by_label(self.options["format"].upper(), exact=True).check()

    def upload(self):
        self.photo = self.folder / f"upload-{self.random.randrange(10**6)}.png"
        self.visit.upload(shutil.copy(COFFEE, self.photo))

    def example(self):
        self.photo = ASSETS / self.random.choice(["cat.png", "rocket.jpg"])
        self.visit.press(self.photo.stem)

    def stop(self):
        self.visit.press("Stop")

    def run(self):
        self.visit.press("Run")

    def check(self, model):
        visit, asked = self.visit, {**self.options, "iterations": self.iterations.get(self.method)}
        alone = advnoise.attack(self.photo, self.target, self.method, model, **asked)
        command = f"{re.escape(self.photo.name)} .*{re.escape(shlex.join(alone.options.flags()))}"
        visit.commands(command)
        with visit.new_run():
            self.run()
        visit.commands(f"{command}$")
        expect(visit.verdict).to_have_text(alone.message)
        expect(visit.target).to_have_value(self.target)
        expect(visit.page.get_by_label("Method", exact=True)).to_have_value(self.method)
        expect(visit.number("Threshold")).to_have_value(f"{alone.threshold:g}")
        # A slider shows what was asked. At its default, a tiny model gets more iterations.
        sliders = Options.checked(True, method=self.method, **asked).settings
        for setting in METHODS[self.method].settings:
            expect(visit.number(setting.label)).to_have_value(f"{sliders[setting.name]:g}")
        if alone.success:
            assert Image.open(visit.download()).tobytes() == alone.image.tobytes()
        else:
            expect(visit.page.locator("#download")).to_be_disabled()


@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_sequence_the_page_agrees_with_the_library(visit, tiny, tmp_path, seed):
    player = Player(visit, seed, tmp_path)
    for _ in range(3):
        for _ in range(7):
            player.act()
        player.check(tiny)


def test_screenshots_and_a_further_model_reach_the_run_and_clip_takes_free_text(visit):
    visit.box("Re-run when a setting changes").uncheck()
    visit.choose("Model", "ResNet-18")
    visit.choose("Also fool", "CLIP (any words)")
    visit.box("Survive screenshots").check()
    visit.commands("--model resnet18.tv_in1k --model clip .*--survive-screenshots")
    visit.choose("Model", "CLIP (any words)")
    visit.aim("an astronaut on a horse")
    visit.commands("--target 'an astronaut on a horse' --model clip --method")
