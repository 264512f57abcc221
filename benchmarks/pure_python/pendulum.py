"""A damped, driven pendulum by Runge-Kutta, on Python floats held in an object."""
import math


def make():
    return 0.2, 0.0


class Pendulum:
    def __init__(self, angle, speed):
        self.angle, self.speed, self.time = angle, speed, 0.0

    def torque(self, angle, speed, time):
        return -math.sin(angle) - 0.5 * speed + 0.6 * math.cos(2 / 3 * time)

    def step(self, dt):
        a1 = self.torque(self.angle, self.speed, self.time)
        v2 = self.speed + dt / 2 * a1
        a2 = self.torque(self.angle + dt / 2 * self.speed, v2, self.time + dt / 2)
        self.angle += dt * v2
        self.speed += dt * a2
        self.time += dt


def run(angle, speed):
    pendulum = Pendulum(angle, speed)
    energy = []
    for _ in range(100000):
        pendulum.step(0.001)
        energy.append(0.5 * pendulum.speed**2 + 1 - math.cos(pendulum.angle))
    return energy[::100]
